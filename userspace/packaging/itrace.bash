# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2207 # no word has a space
# Completion for itrace(1). Commands, options and formats are asked of the command itself.

# _itrace_values ITRACE COMMAND OPTION: prints the words that it takes, if there is a list.
_itrace_values() {
	case $2:$3 in
	convert:-f | convert:--format)
		"$1" convert --list | cut -d ' ' -f 1 ;;
	*:--by)
		echo sym function line file object pid tid comm tag window syscall data alloc class mnemonic ;;
	*:-u | *:--user)
		compgen -u ;;
	record:-p | record:--pid | stat:-p | stat:--pid | sdt:-p | sdt:--pid)
		compgen -G '/proc/[0-9]*' | cut -d / -f 3 ;;
	*:--*)
		"$1" "$2" --help | sed -n "s/.* $3 \([a-z]*|[a-z|]*\).*/\1/p" | tr '|' ' ' ;;
	esac
}

_itrace() {
	local itrace=${1/#\~/$HOME} current=$2 previous=$3 command=${COMP_WORDS[1]} words i

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && $command == @(record|stat) ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	if ((COMP_CWORD == 1)) || [ "$command" = help ]; then
		words="$("$itrace" --help | awk '/^Example/ { exit } /^  / { print $1 }') --help --version"
	elif [[ $current == -* ]]; then
		words="$("$itrace" "$command" --help | sed '/^Example/,$d' |
			grep -oE -e '--[a-zA-Z][a-zA-Z0-9-]*') --help"
	elif [[ $command == sdt && $COMP_CWORD == 2 ]]; then
		words=list
	else
		words=$(_itrace_values "$itrace" "$command" "$previous")
	fi
	COMPREPLY=($(compgen -W "$words" -- "$current"))
} 2> /dev/null

complete -o default -F _itrace itrace
