# SPDX-License-Identifier: GPL-2.0
# libitrace and the itrace command, tested on the host against an encoder of their own.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/host/reader
ITRACE_BUILD ?= $(TOP)/build/userspace
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60

FLAGS := -std=gnu11 -D_GNU_SOURCE -I$(TOP)/userspace/lib/include -I$(TOP)/uapi -Wall -Werror -g
FUZZ_FLAGS := -I$(TOP)/userspace -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZED := $(wildcard $(CURDIR)/fuzz*.c \
	    $(addprefix $(TOP)/userspace/,lib/*/*.c formats/*.c analysis/*/*.c support/*.c))
FUZZ_OBJECTS := $(FUZZED:$(TOP)/%.c=$(O)/fuzzed/%.o)
PYTHON := ITRACE_BUILD=$(ITRACE_BUILD) ITRACE_PACK=$(O)/pack ITRACE_WALK=$(O)/walk \
	  ITRACE_STATES=$(O)/states /usr/bin/python3 -B

check: $(O)/pack $(O)/walk $(O)/states
	$(PYTHON) reader_tests.py $(TEST)

fuzz: $(O)/reader_fuzz $(O)/pack
	$(PYTHON) fuzz_seeds.py $(O)/corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=20 -artifact_prefix=$(O)/ \
		$(O)/corpus

$(O)/pack $(O)/walk $(O)/states: $(O)/%: %.c $(ITRACE_BUILD)/libitrace.so
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -O2 -pthread -o $@ $< -L$(ITRACE_BUILD) -Wl,-rpath,$(ITRACE_BUILD) -litrace

# It walks empty vectors, and clang counts NULL + 0 as an overflow.
$(O)/fuzzed/userspace/lib/history/%.o: FUZZ_FLAGS += -fno-sanitize=pointer-overflow

$(O)/fuzzed/%.o: $(TOP)/%.c
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(FLAGS) $(FUZZ_FLAGS) -MMD -MP -c -o $@ $<

$(O)/reader_fuzz: $(FUZZ_OBJECTS)
	@$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $^ -liberty -lZydis -ldw -lelf -llzma -lzstd -lz -lseccomp

-include $(FUZZ_OBJECTS:.o=.d)

.PHONY: check fuzz
