# SPDX-License-Identifier: GPL-2.0
# Variables and "itrace calls", on traces from itrace-native.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/host/values
ITRACE_BUILD ?= $(TOP)/build/userspace
SOURCES := $(wildcard $(patsubst %,$(TOP)/userspace/%.c,analysis/values/* lib/*/* support/* \
	     formats/json formats/print))
OBJECTS := $(patsubst $(TOP)/userspace/%.c,$(ITRACE_BUILD)/%.o,$(SOURCES))
RUN := ITRACE_BUILD=$(ITRACE_BUILD) ITRACE_INSPECT=$(O)/inspect PYTHONPATH=../reader \
	/usr/bin/python3 -B ../reader/reader_tests.py

check: $(O)/inspect
	@$(MAKE) -C ../../native O=$(TOP)/build/native ITRACE_BUILD=$(ITRACE_BUILD)
	@$(RUN) $(TEST)

$(O)/inspect: inspect.c $(OBJECTS)
	@mkdir -p $(@D)
	@$(CC) -std=gnu11 -D_GNU_SOURCE -O1 -g -Wall -Werror -I$(TOP)/userspace \
		-I$(TOP)/userspace/lib/include -I$(TOP)/uapi $(LDFLAGS) -o $@ $^ \
		-liberty -lZydis -ldw -lelf -llzma -lzstd -lz -lseccomp -pthread

.PHONY: check
