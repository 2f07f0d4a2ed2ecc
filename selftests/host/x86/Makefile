# SPDX-License-Identifier: GPL-2.0
# The module's x86 decoder, interpreter, compiler and block cache, built and tested on the host.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/selftests/host/x86
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60

CFLAGS ?= -O2 -g
# The shims come first, so that they shadow the module's arch/x86/user.h.
FLAGS := -std=gnu11 -D_GNU_SOURCE -Iinclude -I$(TOP)/module -I$(TOP)/uapi -fno-strict-aliasing \
	 -Wall -Wextra -Werror -Wno-missing-field-initializers -fPIE
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

SOURCE_DIRS := $(addprefix $(TOP)/module/,arch/x86/decode arch/x86/interp arch/x86/compile block)
SHARED := $(wildcard $(SOURCE_DIRS:=/*.c)) $(addprefix $(TOP)/module/compiled/,area.c log.c) \
	  cpu.c host.c
TESTS := main.c compare.c copy_judge.c processor.c stepper.c zydis.c $(wildcard *_test.c)

objects = $(patsubst $(TOP)/%.c,$(O)/$(1)/%.o,$(abspath $(2)))

all: $(O)/x86_test

check: $(O)/x86_test
	$<

# This needs a processor with AVX-512.
check-evex: $(O)/x86_test
	$< 1 evex

fuzz: $(O)/x86_fuzz
	mkdir -p $(O)/corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=512 -artifact_prefix=$(O)/ $(O)/corpus

$(O)/x86_test: $(call objects,test,$(SHARED) $(TESTS))
	$(CC) $(CFLAGS) -pie -o $@ $^ -lZydis

$(O)/x86_timing: $(call objects,test,$(SHARED) timing.c)
	$(CC) $(CFLAGS) -pie -o $@ $^ -lz

$(O)/x86_fuzz: $(call objects,fuzz,$(SHARED) fuzz.c fuzz_copies.c)
	$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $^

# As in the kernel. Neither the compiler nor a callback may touch the vector registers there.
$(O)/%/execute.o: FLAGS += -mgeneral-regs-only -fno-jump-tables
$(O)/fuzz/%/execute.o: FUZZ_FLAGS += -fno-sanitize-coverage=trace-cmp

$(O)/test/%.o: $(TOP)/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/fuzz/%.o: $(TOP)/%.c Makefile
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FLAGS) $(FUZZ_FLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(O) -name '*.d' 2> /dev/null)

.PHONY: all check check-evex fuzz
