# SPDX-License-Identifier: GPL-2.0
"""The recordings that the tests of gdb share."""

import shlex

from recording import Program, Recording, record

JOURNEY = Program("journey", "gcc -g -w journey.c")
FIXED = Program("journey-fixed", "gcc -g -w -static journey.c -Wl,--no-warnings")
PLUGINS = [Program(f"journey-{name}.so", f"gcc -g -shared -fPIC -DPLUGIN={name} journey.c")
           for name in ("inn", "spa")]
RELAY = Program("relay", "gcc -g -pthread relay.c")
TOUR_ARGUMENTS = " ".join(str(program.path) for program in [*PLUGINS, FIXED])

TOUR = Recording("journey", f"itrace record -- journey {TOUR_ARGUMENTS} || [ $? = 4 ]",
                 (JOURNEY, FIXED, *PLUGINS))
WINDOWS = Recording("journey-windows", "itrace record --function visit -- "
                    f"journey {TOUR_ARGUMENTS} || [ $? = 4 ]", TOUR.uses)
KERNEL = Recording("journey-kernel", "cp /sys/kernel/notes .; itrace record --syscalls read -- "
                   f"journey {TOUR_ARGUMENTS} || [ $? = 4 ]", TOUR.uses)
# It would be commands, if anything put it in one. The file is gone from where it ran.
HOSTILE_NAME = "a b'\"<\n shell touch pwned; $(touch pwned) \x1b[31m:1\ufffe"
HOSTILE = Recording("journey-hostile", f"""
    cp {FIXED.path} {shlex.quote(HOSTILE_NAME)}
    pwd
    itrace record -- ./{shlex.quote(HOSTILE_NAME)} || [ $? = 4 ]""", (FIXED,))
STATELESS = {option: record(f"journey{option.split()[0]}", FIXED, "|| [ $? = 4 ]", option)
             for option in ("--mode branch", "--no-values")}
RACE = record("relay", RELAY, "|| [ $? = 139 ]")
SURVIVOR = Recording("survivor", """
    mkfifo never; while :; do read -r -t 0.1 <> never || :; done &
    echo $!
    itrace record -p $! -- sleep 1
    kill $!""")
ATTACHED = Recording("relay-attached", """
    ulimit -c unlimited -s 256
    pattern=$(cat /proc/sys/kernel/core_pattern)
    echo core > /proc/sys/kernel/core_pattern
    relay ready &
    until [ -e ready ]; do sleep 0.1; done
    itrace record --ring 8M -p $! -- sh -c "kill -USR1 $!; tail -s 0.1 -f --pid $! /dev/null"
    echo "$pattern" > /proc/sys/kernel/core_pattern
    [ -e core ] || mv core.* core""", (RELAY,))
