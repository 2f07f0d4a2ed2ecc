# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Linux 6.12's headers, and changes to them in the folder "over". Source this at the checkout's top.

top=$PWD
export ITRACE_CACHE
ITRACE_CACHE=$(realpath "${ITRACE_CACHE:-$top/build/cache}")
headers=$(realpath "$ITRACE_CACHE/linux-6.12/headers")
unset MAKEFLAGS MAKELEVEL MFLAGS

# A value for NOSTDINC_FLAGS, which comes before the kernel's own include path.
laid_over() {
	echo "-nostdinc$([ ! -d over ] || echo " -I$PWD/over")"
}

# add_to_header NAME TEXT
add_to_header() {
	mkdir -p "over/${1%/*}"
	printf '#pragma once\n#include_next <%s>\n%s\n' "$1" "$2" > "over/$1"
}

# claim_version MAJOR MINOR
claim_version() {
	mkdir -p over/linux
	sed -E "s/(_CODE) .*/\1 $(($1 << 16 | $2 << 8))/; s/(_MAJOR) .*/\1 $1/; s/(_PATCHLEVEL) .*/\1 $2/" \
		"$headers/include/generated/uapi/linux/version.h" > over/linux/version.h
}
