# SPDX-License-Identifier: GPL-2.0
# "make help" lists the targets. Everything that is built goes under build/.

PREFIX ?= /usr/local
# From the command line only
CPU :=
PROGRAMS :=
KERNEL ?= 6.12
FUZZ_SECONDS ?= 60
INSTALL_PATH ?= build/kselftest_install

CACHE := $(abspath $(or $(ITRACE_CACHE),build/cache))
PYTHON := /usr/bin/python3 -B
VM := $(PYTHON) selftests/vm/vm.py

arch_name = $(strip $(if $(filter x86 x86_64 amd64,$(1)),x86) \
		    $(if $(filter arm64 aarch64,$(1)),arm64) \
		    $(if $(filter ppc64le ppc64el powerpc,$(1)),ppc64le))
TARGET := $(call arch_name,$(or $(ARCH),$(shell uname -m)))
ifeq ($(TARGET),)
$(error $(or $(ARCH),$(shell uname -m)) is not supported: itrace runs on x86-64, arm64 and ppc64le)
endif

newest = $(lastword $(shell printf '%s\n' $(realpath $(wildcard $(1))) | sort -V))

ifeq ($(TARGET),$(call arch_name,$(shell uname -m)))
BUILD := $(CURDIR)/build
FOUND_KDIR = $(or $(realpath /lib/modules/$(shell uname -r)/build), \
		  $(call newest,/lib/modules/*/build), $(call newest,$(CACHE)/linux-*/headers))
else
BUILD := $(CURDIR)/build/$(TARGET)
FOUND_KDIR = $(realpath $(CACHE)/$(TARGET)/linux-$(KERNEL)/headers)
CROSS_COMPILE ?= $(subst x86,x86_64,$(subst arm64,aarch64,$(TARGET:ppc%=powerpc%)))-linux-gnu-
export PATH := $(CACHE)/$(TARGET)/compiler/bin:$(PATH)
CC := $(CROSS_COMPILE)gcc
CROSS_TOOLS := CC=$(CC) CXX=$(CROSS_COMPILE)g++ LD=$(CROSS_COMPILE)ld AR=$(CROSS_COMPILE)ar \
	       OBJCOPY=$(CROSS_COMPILE)objcopy
CROSS_KBUILD := ARCH=$(TARGET:ppc64le=powerpc) CROSS_COMPILE=$(CROSS_COMPILE)
endif

ifndef KDIR
KDIR := $(FOUND_KDIR)
endif
MODULE_OUT := $(BUILD)/module/$(notdir $(realpath $(KDIR)))

# CMD and FILES are passed on as typed: make expands nothing in them, and sub-makes never see them.
override ITRACE_CMD := $(value CMD)
override ITRACE_FILES := $(value FILES)
export ITRACE_CMD ITRACE_FILES
unexport CMD FILES ARCH CPU PROGRAMS
MAKEOVERRIDES :=
MAKEFLAGS += --no-print-directory

.PHONY: all module probe-module tools selftests install install-selftests dist deb deps vm demo
.PHONY: check check-all check-install check-machine native bench lint clean help

all: module tools
	@cp $(MODULE_OUT)/module/itrace.ko $(BUILD)/itrace.ko
	@echo "Built $(BUILD:$(CURDIR)/%=%)/itrace.ko (for $(KDIR))" \
		"and $(BUILD:$(CURDIR)/%=%)/userspace/itrace"

# Kbuild writes beside the sources, so it is given a tree of links to them.
module:
	@test -f "$(KDIR)/Makefile" || { echo "No kernel headers$(if $(KDIR), in $(KDIR))." \
		"Install linux-headers-$$(uname -r), name them with KDIR=DIR," \
		"or run 'make deps' to fetch the test guest's." >&2; exit 1; }
	@mkdir -p $(MODULE_OUT)
	@find $(MODULE_OUT) -xtype l -delete
	@cp -rsf $(CURDIR)/module $(CURDIR)/uapi $(MODULE_OUT)
	@$(MAKE) -C $(KDIR) M=$(MODULE_OUT)/module CONFIG_DEBUG_INFO_BTF_MODULES= \
		$(CROSS_KBUILD) $(KBUILD_OPTIONS) modules

# The tests' own modules. It needs "module" to have been made.
probe-module:
	@cp -rsf $(CURDIR)/selftests/scope/probe $(MODULE_OUT)
	@$(MAKE) -C $(KDIR) M=$(MODULE_OUT)/probe CONFIG_DEBUG_INFO_BTF_MODULES= \
		$(CROSS_KBUILD) $(KBUILD_OPTIONS) ITRACE_INCLUDE=$(CURDIR)/module/include \
		KBUILD_EXTRA_SYMBOLS=$(MODULE_OUT)/module/Module.symvers modules

TOOL_HEADERS := stdio.h:libc6-dev Zydis/Zydis.h:libzydis-dev elfutils/libdw.h:libdw-dev \
		zstd.h:libzstd-dev zlib.h:zlib1g-dev seccomp.h:libseccomp-dev \
		libiberty/demangle.h:libiberty-dev perfmon/pfmlib.h:libpfm4-dev lzma.h:liblzma-dev

$(BUILD)/.libraries-found:
	@missing=; command -v $(firstword $(CC)) > /dev/null || missing=" gcc"; \
	has() { echo "#include <$$1>" | $(CC) $(CPPFLAGS) -E - > /dev/null 2>&1; }; \
	for pair in $(TOOL_HEADERS); do \
		header=$${pair%:*}; \
		has $$header || has $${header#libiberty/} || \
			missing="$$missing $${pair#*:}"; \
	done; \
	test -z "$$missing" || { echo "Missing packages:$$missing." \
		"Install them, or run 'make deps'." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

tools: $(BUILD)/.libraries-found
	@$(MAKE) -C userspace O=$(BUILD)/userspace $(CROSS_TOOLS)

SELFTESTS = -C selftests O=$(BUILD)/selftests ITRACE_BUILD=$(BUILD)/userspace \
	    KSELFTEST=$(CACHE)/source TARGET=$(TARGET) $(CROSS_TOOLS)

selftests: tools
	@$(MAKE) $(SELFTESTS) PROGRAMS='$(PROGRAMS)'

native: tools
	@$(MAKE) -s -C selftests/native

install: all
	@$(MAKE) -C userspace O=$(BUILD)/userspace DESTDIR=$(abspath $(DESTDIR)) PREFIX=$(PREFIX) \
		$(CROSS_TOOLS) install
	release=$$(/sbin/modinfo -F vermagic $(BUILD)/itrace.ko | cut -d ' ' -f 1) && \
	install -D -m 644 $(BUILD)/itrace.ko $(DESTDIR)/lib/modules/$$release/extra/itrace.ko && \
	install -m 644 $(MODULE_OUT)/module/Module.symvers \
		$(DESTDIR)/lib/modules/$$release/extra/itrace.symvers \
	$(if $(DESTDIR),,&& /sbin/depmod $$release && /sbin/ldconfig)

install-selftests: deps
	@$(MAKE) module selftests MODULE_OUT=$(MODULE_OUT) ARCH=$(TARGET)
	@$(MAKE) probe-module MODULE_OUT=$(MODULE_OUT) ARCH=$(TARGET)
	@$(MAKE) $(SELFTESTS) MODULES=$(MODULE_OUT) INSTALL_PATH=$(abspath $(INSTALL_PATH)) install

RELEASE = itrace-$(shell sed -n 's/.* ITRACE_VERSION "\(.*\)"/\1/p' uapi/itrace/version.h)

# Both dpkg-buildpackage and "rpmbuild -tb" look for their files at the top.
dist:
	@rm -rf build/deb && mkdir -p build/deb/$(RELEASE)
	@cp -r COPYING Kconfig Makefile README.md module selftests sysfs-docs uapi userspace \
		userspace/packaging/debian $(wildcard itrace.spec userspace/packaging/itrace.spec) \
		build/deb/$(RELEASE)
	@cd build/deb/$(RELEASE) && rm -f userspace/packaging/itrace.spec && \
		sed -i "s/@VERSION@/$(RELEASE:itrace-%=%)/; s/@DATE@/$$(date -Ru)/" \
			debian/changelog itrace.spec
	@tar -C build/deb --owner=0 --group=0 -czf build/$(RELEASE).tar.gz $(RELEASE)
	@echo "Made build/$(RELEASE).tar.gz"

deb: dist
	@selftests/vm/deps.sh build-essential debhelper dh-dkms libopencsd-dev \
		$(if $(filter x86,$(TARGET)),libipt-dev) \
		$(foreach pair,$(TOOL_HEADERS),$(lastword $(subst :, ,$(pair))))
	@cd build/deb/$(RELEASE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	@ls build/deb/*.deb

deps:
	@selftests/vm/deps.sh
	@$(PYTHON) selftests/vm/cache.py --arch $(TARGET)

vm: deps
	@$(VM) --arch $(TARGET) --kernel $(KERNEL) $(CPU:%=--cpu=%) --files="$$ITRACE_FILES" \
		$(VMFLAGS) -- "$$ITRACE_CMD"

demo: deps
	@$(VM) --kernel $(KERNEL) selftests/vm/demo.sh

CHECK = $(PYTHON) selftests/vm/check.py --arch $(TARGET) $(CPU:%=--cpu=%) $(if $(V),--verbose) $(TEST) \
	$(if $(AT_ONCE),--at-once) $(if $(filter file,$(origin KERNEL)),,$(addprefix --kernel=,$(KERNEL)))

check: deps
	@$(CHECK)

check-all: deps
	@$(CHECK) --all --fuzz-seconds $(FUZZ_SECONDS)

check-install: deps
	@selftests/vm/deps.sh debootstrap lintian rpm
	@selftests/host/install/install_test.sh $(TEST:%=-t %)

# The one target that loads the module into this machine's kernel
ON_DEBIAN = $(shell grep -sx ID=debian /etc/os-release)

check-machine:
	@test "$(SPARE)" = yes || { echo "This loads itrace into the running kernel, and may crash" \
		"it. On a machine that you can spare, add SPARE=yes." >&2; exit 1; }
	@$(MAKE) $(if $(ON_DEBIAN),install-selftests,all) KDIR=$(KDIR) MODULE_OUT=$(MODULE_OUT) \
		INSTALL_PATH=$(INSTALL_PATH)
	@$(if $(filter 0,$(shell id -u)),,sudo) selftests/machine/check.sh $(BUILD)/userspace/itrace \
		$(MODULE_OUT)/module "$(if $(ON_DEBIAN),$(INSTALL_PATH)/itrace)" $(TEST)

lint: deps
	@selftests/vm/lint.sh

bench: deps
	@PYTHONPATH=selftests/vm $(PYTHON) selftests/bench/bench.py --kernel $(KERNEL) $(PARTS)

clean:
	rm -rf $(filter-out $(CACHE),$(wildcard $(BUILD)/*)) $(BUILD)/.libraries-found

help:
	@echo 'make [KDIR=DIR]     build the module and the tools'
	@echo 'make install        install them [DESTDIR=DIR] [PREFIX=DIR] [KDIR=DIR]'
	@echo 'make deb            build Debian packages into build/deb'
	@echo 'make dist           a source archive, for "rpmbuild -tb"'
	@echo 'make deps           install packages and fetch the kernels for the test guest'
	@echo 'make demo           trace a program in a guest, and explain a crash'
	@echo 'make vm             a shell in a guest [KERNEL=6.1|6.12|newest|cloud|debug] [CPU=intel|MODEL]'
	@echo '                    [FILES=FILES] [CMD=COMMAND]'
	@echo 'make check          lint and test [KERNEL=NAMES] [CPU=intel|MODEL] [TEST=PROGRAM[:CASE]]'
	@echo '                    [AT_ONCE=1]'
	@echo 'make check-all      also the long tests, the debug kernel, the fuzzers and the other guests'
	@echo 'make check-install  test the packages and the other ways of installing [TEST=NAME]'
	@echo 'make check-machine SPARE=yes  test in the running kernel, and sum up for a bug report'
	@echo 'make install-selftests  for run_kselftest.sh [INSTALL_PATH=DIR] [KDIR=DIR]'
	@echo 'make lint           lint alone'
	@echo 'make bench          measure speed and memory'
	@echo 'make native         build/itrace-native, which runs the compiler on this processor'
	@echo 'make clean          remove build/, but for the cache of kernels'
	@echo 'ARCH=arm64 or ARCH=ppc64le cross-builds into build/ARCH/, and picks the guest.'
