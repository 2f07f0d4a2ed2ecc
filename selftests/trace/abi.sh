#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stanzas of sysfs-docs/sysfs-kernel-itrace, held against the live files.
. selftests/lib/tap.sh

sysfs=/sys/kernel/itrace
debugfs=/sys/kernel/debug/itrace
declare -A access mode field errno=([EINVAL]='Invalid argument' [ENOENT]='No such file'
				     [EOPNOTSUPP]='not supported')

read_stanzas() {
	local line paths=() path name described=

	while IFS=$' \t' read -r line; do
		case $line in
		What:*)
			[ -z "$described" ] || paths=() described='' name=''
			[[ $line == */ ]] || paths+=("${line##*$'\t'}") ;;
		Description:)
			described=yes ;;
		\([RW][WO],\ *)
			for path in "${paths[@]}"; do
				access[$path]=${line:1:2} mode[$path]=${line:6:3}
			done ;;
		Values:* | Default:* | Effects:* | Errors:*)
			name=${line%%:*} line=${line:9}
			;&
		*)
			[ -z "$name" ] || [ -z "$line" ] || for path in "${paths[@]}"; do
				field[$path $name]+=${field[$path $name]:+ }$line
			done ;;
		esac
	done < sysfs-docs/sysfs-kernel-itrace
}
read_stanzas

# Sets "live" to each file, keyed by its path, with the path that its stanza has.
list_files() {
	local path documented

	declare -gA live
	echo NAME > $sysfs/new_group
	trap 'echo NAME > $sysfs/delete_group' EXIT
	shopt -s globstar
	for path in "$sysfs"/** "$debugfs"/** /sys/module/itrace/version; do
		documented=${path/groups\/NAME\//}
		[ -d "$path" ] || live[$path]=${documented/%cpu[0-9]*/cpuN}
	done
}

# is_refused VALUE FILE: false if it is taken. A refusal must be one that the stanza lists.
is_refused() {
	local name

	if echo "$1" 2> error > "$2"; then
		return 1
	fi
	for name in "${!errno[@]}"; do
		[[ $(< error) != *"${errno[$name]}"* || ${field[${live[$2]} Errors]} != *$name* ]] ||
			return 0
	done
	fail "the stanza of $2 does not list this: $(< error)"
}

test_each_file_has_a_stanza_and_each_stanza_a_file() {
	local path in_groups=0

	list_files
	equal "$(printf '%s\n' "${live[@]}" | sort -u)" "$(printf '%s\n' "${!access[@]}" | sort)"
	for path in "${!access[@]}"; do
		[[ $path != $sysfs/* || $path == *_group ]] && continue
		[ -e "$sysfs/groups/NAME/${path#"$sysfs"/}" ]
		((++in_groups))
	done
	((in_groups > 0))
}

test_stanzas_are_whole() {
	local path name

	for path in "${!access[@]}"; do
		for name in Values Default Effects Errors; do
			[ -n "${field[$path $name]}" ] || fail "$path has no $name"
		done
	done
}

test_modes() {
	local -A allows=([6]=RW [4]=RO [2]=WO)
	local path bits

	list_files
	stat -c '%a %n' "${!live[@]}" > modes
	while read -r bits path; do
		equal "$path ${allows[${bits:0:1}]} $bits" \
			"$path ${access[${live[$path]}]} ${mode[${live[$path]}]}"
	done < modes
}

test_defaults() {
	local path wanted got

	list_files
	for path in "${!live[@]}"; do
		wanted=${field[${live[$path]} Default]}
		[[ $wanted != \(* || $wanted == '(empty)' ]] || continue
		IFS= read -r -d '' got < "$path" || true
		equal "$path ${got%$'\n'}" "$path ${wanted#(empty)}"
	done
	equal "itrace $(< /sys/module/itrace/version)" "$(itrace --version)"
}

test_listed_values_read_back_and_others_are_refused() {
	local path value values got

	list_files
	for path in "${!live[@]}"; do
		[[ $path != */NAME/* && ${access[${live[$path]}]} != RO ]] || continue
		is_refused '?' "$path" || fail "$path takes '?'"
		values=${field[$path Values]}
		[[ $values == *'|'* ]] || continue
		is_refused 2 "$path" || fail "$path takes 2"
		for value in ${values//|/} "${field[$path Default]}"; do
			if is_refused "$value" "$path"; then
				matches error "${errno[EOPNOTSUPP]}"
			else
				read -r got < "$path"
				equal "$path $got" "$path $value"
			fi
		done
	done
}

run_tests "$@"
