# SPDX-License-Identifier: GPL-2.0
# Reading the code and the traces of arm64 and ppc64le, tested on the host.

TOP := $(abspath ../../..)
ITRACE_BUILD ?= $(TOP)/build/userspace

RUN := ITRACE_BUILD=$(ITRACE_BUILD) PYTHONPATH=../reader:../../vm /usr/bin/python3 -B port_tests.py

check:
	@$(RUN) $(TEST)

check-all:
	@$(RUN) --all $(TEST)

.PHONY: check check-all
