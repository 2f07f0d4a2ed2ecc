#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each way of installing itrace. Only guests load it. Prints TAP; needs root.
cd "$(dirname "$0")/../../.." || exit
. selftests/lib/tap.sh
. selftests/host/install/headers.bash

here=$top/selftests/host/install
jobs=-j$(nproc)
version=$(sed -n 's/.* ITRACE_VERSION "\(.*\)"/\1/p' uapi/itrace/version.h)

roots() {
	PYTHONPATH=$top/selftests/vm /usr/bin/python3 -B "$here/roots.py" "$@"
}

# guest KERNEL COMMAND...
guest() {
	/usr/bin/python3 -B "$top/selftests/vm/vm.py" --no-module --kernel "$1" --timeout 7200 \
		"$(printf '%q ' "${@:2}")"
}

# inside ROOT COMMAND...: at this machine's speed, with no /sys and so no way to see a module.
inside() {
	unshare --pid --fork --mount-proc --root="$1" \
		env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive "${@:2}"
}

# DKMS keeps the key that it signs all modules with, and dpkg its logs and back-ups.
list_files() {
	find root -printf '/%P\n' | grep -vE '^/(packages|var/lib/dkms/mok\.|var/log/|var/.*-old$)' | sort
}

# packages_on RELEASE: build them in one copy of its root, and use them in another.
packages_on() {
	local clean packages depends release

	clean=$(roots "$1")
	make -s -C "$top" dist
	cp -a "$clean" root
	tar -xf "$top/build/itrace-$version.tar.gz" -C root/opt
	inside root make -s -C "/opt/itrace-$version" "$jobs" deb
	mkdir packages
	mv root/opt/*/build/deb/{itrace,itrace-dkms,libitrace,libitrace-dev}_"$version"_*.deb packages
	packages=(packages/*.deb)
	lintian --allow-root --fail-on error "${packages[@]}"

	# This one gets what the packages declare and nothing else.
	rm -rf root
	cp -a "$clean" root
	depends=$(for package in "${packages[@]}"; do
		dpkg-deb --field "$package" Depends
	done | sed -E 's/libitrace[^,]*,?//' | paste -sd ,)
	inside root apt-get -qq satisfy --no-install-recommends "$depends"
	release=$(ls root/usr/lib/modules)
	cp -r packages root
	cp "$here/packages.sh" "$top/selftests/lib/tap.sh" root/packages

	list_files > before
	inside root dpkg --install "${packages[@]}" 2>&1 | tee output
	exits 1 grep -iE 'deprecated|bad exit' output
	ls root/usr/lib/modules/"$release"/updates/dkms/itrace.ko*
	roots "$1" "$(printf '%q ' unshare --mount bash "$here/in_root.sh" "$PWD/root" \
		bash /packages/packages.sh)"

	# DKMS passes over a kernel that is too old.
	mkdir root/packages/old
	cp "$(roots headers-5.10)"/headers/{Module.symvers,.config} root/packages/old
	mkdir root/packages/old/include
	exits 77 inside root dkms build "itrace/$version" -k 6.99.0 --kernelsourcedir /packages/old

	inside root dpkg --purge itrace itrace-dkms libitrace libitrace-dev
	exits 1 grep -l itrace root/usr/lib/modules/"$release"/modules.* root/etc/ld.so.cache
	list_files | diff before -
}

test_debian_12_packages() {
	packages_on debian-12
}

test_debian_13_packages() {
	packages_on debian-13
}

# With libiberty's headers where Fedora has them
test_rpm_packages() {
	make -s -C "$top" dist
	cp -r /usr/include/libiberty include
	CPATH=$PWD/include unshare --mount sh -c \
		'mount -t tmpfs none /usr/include/libiberty && exec "$@"' - \
		rpmbuild --quiet --nodeps --define "_topdir $PWD" --define '_dbpath %{_topdir}/db' \
		-tb "$top/build/itrace-$version.tar.gz"
	for package in RPMS/*/*.rpm; do
		rpm --dbpath "$PWD/db" -qp --queryformat '[%{=NAME} %{FILENAMES}\n]' "$package"
	done > files
	matches files '^itrace /usr/bin/itrace$'
	matches files "^itrace-dkms /usr/src/itrace-$version/module/Kbuild$"
	matches files '^libitrace .*/libitrace\.so\.1$'
	matches files '^libitrace-devel /usr/include/itrace/app\.h$'
}

test_clone_make_and_install_with_options() {
	local settings=(KDIR="$headers" CONFIG_ITRACE_KERNEL=n CONFIG_ITRACE_BUFFER_SIZE_KB=1024)

	git clone -q "file://$top" clone
	make -s -C clone "$jobs" "${settings[@]}"
	guest 6.12 bash "$here/from_source.sh" "$PWD/clone" "${settings[@]}"
}

test_bad_options_are_refused() {
	for setting in CONFIG_ITRACE_KERNEL=yes CONFIG_ITRACE_BUFFER_SIZE_KB={63,1048577,0100,8M}; do
		exits 2 make -s -C "$top" module KDIR="$headers" MODULE_OUT="$PWD" "$setting" 2> errors
		matches errors "${setting%=*} is .*, not '${setting#*=}'"
	done
	exits 2 make -s -C "$top" module KDIR="$headers" MODULE_OUT="$PWD" \
		KBUILD_OPTIONS=CONFIG_UPROBES= 2> errors
	matches errors 'needs a kernel that is built with CONFIG_UPROBES'
}

test_old_kernel_gets_one_line() {
	exits 2 make -s -C "$top" "$jobs" module KDIR="$(roots headers-5.10)/headers" \
		MODULE_OUT="$PWD" KBUILD_OPTIONS=CC=gcc 2> errors
	equal "$(grep -cvE '^make(\[[0-9]\])?: ' errors)" 1
	matches errors '^itrace: this kernel is too old: it lacks VMA iterators'
}

test_false_version_number() {
	make -s -C "$top" "$jobs" module KDIR="$headers" MODULE_OUT="$top/build/module/6.12"
	claim_version 5 14
	make -s -C "$top" "$jobs" module KDIR="$headers" MODULE_OUT="$PWD" \
		KBUILD_OPTIONS="VERSION=5 PATCHLEVEL=14 NOSTDINC_FLAGS='$(laid_over)'"
	cmp module/probed.h "$top/build/module/6.12/module/probed.h"
	matches module/.itrace.mod.o.cmd "$PWD/over"
}

test_kernel_tree() {
	local place=kernel/trace/itrace

	# Hard links need the same file system. "sed -i" leaves their other ends alone.
	tree=$(mktemp -d -p "$ITRACE_CACHE")
	trap 'rm -rf "$tree"' EXIT
	cp -alT "$(roots kernel-tree)" "$tree"
	mkdir "$tree/$place"
	cp -r "$top"/{Kconfig,module,uapi} "$tree/$place"
	sed -i "\$a source \"$place/Kconfig\"" "$tree/kernel/trace/Kconfig"
	sed -i "\$a obj-\$(CONFIG_ITRACE) += itrace/module/" "$tree/kernel/trace/Makefile"

	printf 'CONFIG_%s=y\n' 64BIT SMP MODULES DEBUG_FS CGROUPS FTRACE FTRACE_SYSCALLS \
		PERF_EVENTS UPROBE_EVENTS > wanted
	printf '%s\n' CONFIG_ITRACE=m CONFIG_ITRACE_KERNEL=y >> wanted
	make -s -C "$tree" O="$PWD/out" KCONFIG_ALLCONFIG="$PWD/wanted" allnoconfig
	matches out/.config '^CONFIG_RELAY=y'
	equal "$(grep ^CONFIG_ITRACE out/.config)" \
		"$(sed -n 's/^\(CONFIG_ITRACE[A-Z_]*\) .= /\1=/p' "$top/module/Kbuild.config")"

	# The kernel itself is not built, so its symbols are missing.
	make -s -C out "$jobs" KBUILD_MODPOST_WARN=1 $place/module/itrace.ko
	equal "$(/sbin/modinfo -F intree out/$place/module/itrace.ko)" Y
	equal "$(/sbin/modinfo -F version out/$place/module/itrace.ko)" "$version"
}

# A program of each kind and suite. The whole list is what "make check" runs.
test_kselftest() {
	local chosen=(trace-sysfs trace-abi.sh trace-shell.sh scope-kernel_api safety-access)

	make -s -C "$top" "$jobs" install-selftests KDIR="$headers" INSTALL_PATH="$PWD/first" \
		MODULE_OUT="$top/build/module/6.12"
	mv first moved
	# shellcheck disable=SC2016,SC2046 # for the guest; one argument a word
	guest 6.12 unshare --mount sh -c 'cd / && mount -t tmpfs none "$0" && exec "$@"' "$top/build/userspace" \
		"$PWD/moved/run_kselftest.sh" $(printf -- '-t itrace:%s ' "${chosen[@]}") | tee results
	equal "$(grep -c '^ok [0-9]* selftests: itrace: [^ ]*$' results)" ${#chosen[@]}
	exits 1 grep 'not ok' results
}

test_check_machine() {
	local settings=(KDIR="$headers" MODULE_OUT="$top/build/module/6.12" INSTALL_PATH="$PWD/tests")

	make -s -C "$top" "$jobs" install-selftests "${settings[@]}"
	guest 6.12 bash "$here/check_machine.sh" "${settings[@]}"
}

run_tests "$@"
