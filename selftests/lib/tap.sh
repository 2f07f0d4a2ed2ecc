# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests in bash. Source this, define functions named test_*, and end with: run_tests "$@"
# Each test runs in an empty folder, and fails at the first command that does.

fail() {
	echo "$*" >&2
	exit 1
}

# equal GOT WANTED
equal() {
	[ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
}

# matches FILE EXTENDED_REGEX
matches() {
	grep -Eq -- "$2" "$1" || fail "no '$2' in $1, which begins: $(head -c 1000 "$1")"
}

# exits STATUS COMMAND...
exits() {
	local status=0

	"${@:2}" || status=$?
	[ $status = "$1" ] || fail "'${*:2}' exited with $status, not $1"
}

# eventually COMMAND...
eventually() {
	local deadline=$((SECONDS + 60))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "'$*' never succeeded"
		sleep 0.05
	done
}

run_one_test() (
	set -eE -o pipefail
	trap 'echo "line $LINENO: $BASH_COMMAND: status $?" >&2' ERR
	trap 'jobs -p | xargs -r kill -KILL 2> /dev/null || true' EXIT
	cd "$1"
	"test_$2"
)

# As for the C programs, "-t NAME" runs that test alone and "-T NAME" leaves it out. "-V NAME" leaves
# out a variant: the tests whose names end in _NAME.
run_tests() {
	local names name number=0 failed=0 folder status only='.*' left_out=

	while [ $# -ge 2 ]; do
		case $1 in
		-T) left_out+="|$2" ;;
		-V) left_out+="|.*_$2" ;;
		*) only=$2 ;;
		esac
		shift 2
	done
	mapfile -t names < <(compgen -A function test_ | sed 's/^test_//' | grep -x -- "$only" |
			     grep -Evx -- "$left_out")
	echo "TAP version 13"
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		folder=$(mktemp -d)
		# Not as a condition, where bash would ignore "set -e".
		run_one_test "$folder" "$name" > "$folder.log" 2>&1
		status=$?
		if [ $status != 0 ]; then
			failed=1
			sed 's/^/# /' "$folder.log"
			printf '\nnot '
		fi
		echo "ok $((++number)) $name"
		rm -rf "$folder" "$folder.log"
	done
	return $failed
}
