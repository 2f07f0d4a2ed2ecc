# SPDX-License-Identifier: GPL-2.0
# itrace import, tested on the host with recordings that the tests encode themselves.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/host/import
ITRACE_BUILD ?= $(TOP)/build/userspace
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60

PYTHON := ITRACE_BUILD=$(ITRACE_BUILD) PYTHONPATH=../reader /usr/bin/python3 -B
FUZZ_FLAGS := -std=gnu11 -D_GNU_SOURCE -I$(TOP)/userspace -I$(TOP)/userspace/lib/include \
	-I$(TOP)/uapi -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED := $(wildcard $(TOP)/userspace/cli/import/*.c)
# The command's other objects, as they are
OTHERS = $(filter-out $(ITRACE_BUILD)/cli/import/%,$(wildcard $(patsubst $(TOP)/userspace/%.c,\
	$(ITRACE_BUILD)/%.o,$(wildcard $(TOP)/userspace/*/*.c $(TOP)/userspace/*/*/*.c))))

check:
	@$(MAKE) -C ../../native O=$(TOP)/build/native ITRACE_BUILD=$(ITRACE_BUILD)
	@$(PYTHON) ../reader/reader_tests.py $(TEST)

fuzz: $(O)/itrace
	$(PYTHON) fuzz.py $< $(FUZZ_SECONDS)

# OpenCSD throws exceptions, which the sanitizer can pass on only with the C++ library loaded.
$(O)/itrace: $(SANITIZED) $(ITRACE_BUILD)/itrace
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $(SANITIZED) $(OTHERS) \
		-liberty -lZydis -ldw -lelf -llzma -lzstd -lz -lseccomp -Wl,--no-as-needed -lstdc++

.PHONY: check fuzz
