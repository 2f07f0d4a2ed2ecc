#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What "make demo" runs in the guest.
set -eu

input=/usr/share/common-licenses/GPL-3
server=$(dirname "$(realpath "$0")")/../host/recorded/programs/ledger.c
cd "$ITRACE_SHARE"

show() {
	printf '\n$ %s\n' "$1"
	eval "$1" 2>&1
}

echo "Linux $(uname -r) in QEMU, with itrace.ko loaded"
# Debian strips its programs. The names of this one and its libraries are in libc6-dbg.
show "itrace record -o demo.itrace -- iconv -f UTF-8 -t UTF-16 $input > /tmp/GPL-3.utf16"
show "iconv -f UTF-16 -t UTF-8 /tmp/GPL-3.utf16 | cmp - $input && echo 'The output is intact.'"
show "itrace info demo.itrace"
show "itrace dump demo.itrace | grep -m 1 -A 24 __libc_start_main"
show "itrace report --by object demo.itrace"
show "itrace report --by sym demo.itrace | head -n 12"

printf '\nNow a server with a bug, which is running before itrace attaches.\n'
cp "$server" .
show "gcc -O2 -g -pthread ledger.c -o ledger"
mkfifo /tmp/requests /tmp/answers
./ledger < /tmp/requests > /tmp/answers &
pid=$!
disown
exec 3> /tmp/requests 4< /tmp/answers
cat > client <<'END'
#!/bin/sh
for request in "$@"; do
	echo "$request" >&3
	read -r answer <&4 && echo "$answer"
done
exit 0
END
chmod +x client
show "./client '1 Ada'"
show "itrace record --ring 16M -p $pid -o crash.itrace -- ./client '2 Grace' '3 Bartholomew Featherstonehaugh'"
show "itrace crash crash.itrace"

printf '\nThe traces are in build/share. To read them on this machine:\n'
printf '  build/userspace/itrace dump build/share/demo.itrace | less\n'
printf '  build/userspace/itrace debug build/share/crash.itrace\n'
printf "  (gdb) watch -l customer->account\n  (gdb) reverse-continue\n"
