# SPDX-License-Identifier: GPL-2.0
# The itrace command and its outputs' consumers, tested on the host with traces from a guest.
# Recordings are kept in $(O)/recordings. MODULE names an itrace.ko to use instead of building one.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/host/recorded
ITRACE_BUILD ?= $(TOP)/build/userspace

RUN := ITRACE_BUILD=$(ITRACE_BUILD) ITRACE_RECORDED=$(abspath $(O)) \
	PYTHONPATH=../reader:../../vm /usr/bin/python3 -B recorded_tests.py \
	$(if $(MODULE),--module=$(MODULE))

check:
	@$(RUN) $(TEST)

check-all:
	@$(RUN) --all $(TEST)

record:
	@$(RUN) --all --record-only $(TEST)

.PHONY: check check-all record
