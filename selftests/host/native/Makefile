# SPDX-License-Identifier: GPL-2.0
# Whole programs under itrace-native, tested on the host.

TOP := $(abspath ../../..)
ITRACE_BUILD ?= $(TOP)/build/userspace
STATES := $(TOP)/build/host/native/states

check:
	@$(MAKE) -C ../reader O=$(patsubst %/states,%,$(STATES)) ITRACE_BUILD=$(ITRACE_BUILD) $(STATES)
	@$(MAKE) -C ../../native O=$(TOP)/build/native ITRACE_BUILD=$(ITRACE_BUILD)
	@ITRACE_BUILD=$(ITRACE_BUILD) ITRACE_STATES=$(STATES) PYTHONPATH=../../bench:../../vm \
		/usr/bin/python3 -B ../reader/reader_tests.py $(TEST)

.PHONY: check
