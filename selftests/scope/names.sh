#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Listing markers, and what record says of names that it cannot find or that never fire.
# selftest: on=6.12
. selftests/lib/tap.sh

scenes=$ITRACE_WORKLOADS/scenes
plugin=$ITRACE_WORKLOADS/libplugin.so
libstdcxx=/usr/lib/${MACHTYPE/-*-linux/-linux}/libstdc++.so.6

# A line for each site: PROVIDER:NAME, address, semaphore and arguments.
readelf_sites() {
	readelf -n "$@" | awk -v OFS='\t' '
		function bare(hex) { gsub(/^0x0*|,/, "", hex); return "0x" (hex == "" ? 0 : hex) }
		/Provider:/ { provider = $2 }
		/Name:/ { name = $2 }
		/Location:/ { place = bare($2) OFS bare($6) }
		/Arguments:/ { sub(/ *Arguments: */, ""); print provider ":" name, place, $0 }' | sort
}

listed_sites() {
	itrace sdt list "$@" | cut -f 1-4 | sort
}

agrees_with_readelf() {
	readelf_sites "$1" > wanted
	[ -s wanted ]
	equal "$(listed_sites "$1")" "$(cat wanted)"
}

test_list_python() { agrees_with_readelf /usr/bin/python3.[0-9][0-9]; }
test_list_libstdcxx() { agrees_with_readelf "$libstdcxx"; }
if [ "$ITRACE_ARCH" = x86 ]; then
	test_list_32_bits() { agrees_with_readelf "$ITRACE_WORKLOADS/app32"; }
fi

test_list_running_process() {
	LD_PRELOAD=$plugin "$scenes" serve > output &
	eventually grep -q ready output
	equal "$(listed_sites -p $!)" "$(readelf_sites "$scenes" "$plugin")"
}

# unknown NAME NEAR_MATCH OPTION...
unknown() {
	if itrace record "${@:3}" -- "$scenes" late 10 > output 2> errors; then
		fail "'${*:3}' was accepted: $(cat errors)"
	fi
	matches errors "$1"
	matches errors "$2"
}

test_unknown_function() { unknown tagret target --function tagret; }
test_unknown_cxx_name() { unknown Circle::drew Circle::draw --start sym:shapes::Circle::drew; }
test_unknown_range() { unknown scene_onse scene_once --range scene_onse; }
test_unknown_marker() { unknown scenes:serwed scenes:served --sdt scenes:serwed; }
test_unknown_variable() { unknown argumint argument --watch argumint; }

test_library_that_is_never_loaded_is_reported() {
	itrace record --function plugin_work@libplugin.so -- "$scenes" once 2> errors
	matches errors 'plugin_work.*never'
	equal "$(itrace info --json | jq -c '[.instructions, .complete]')" '[0,true]'
}

test_only_what_never_fired_is_reported() {
	itrace record --function never_called --function plugin_work@libplugin.so \
		-- "$scenes" plugin "$plugin" 2> errors
	matches errors 'never_called.*never'
	exits 1 grep plugin_work errors
}

run_tests "$@"
