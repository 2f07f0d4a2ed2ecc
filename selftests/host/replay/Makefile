# SPDX-License-Identifier: GPL-2.0
# libitrace's replay of x86-64 instructions, held against this machine's processor.

TOP := $(abspath ../../..)
O ?= $(TOP)/build/host/replay
ITRACE_BUILD ?= $(TOP)/build/userspace

FLAGS := -std=gnu11 -D_GNU_SOURCE -I$(TOP)/userspace -I$(TOP)/userspace/lib/include -I$(TOP)/uapi \
	 -O2 -g -Wall -Werror -mno-red-zone -fPIE -pie
# The library's own objects, since these names are not exported
OBJECTS := $(patsubst $(TOP)/userspace/%.c,$(ITRACE_BUILD)/%.o, \
	     $(wildcard $(addprefix $(TOP)/userspace/lib/,replay/*.c base/*.c arch/x86*.c)))

check: $(O)/replay_test
	$<

$(O)/replay_test: $(wildcard *.[ch]) $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -o $@ $(filter-out %.h,$^) -lZydis

.PHONY: check
