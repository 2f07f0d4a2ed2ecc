# SPDX-License-Identifier: GPL-2.0
# itrace-native: the module's compiler and encoder, with ptrace in the kernel's place.

TOP := $(abspath ../..)
O ?= $(TOP)/build/native
ITRACE_BUILD ?= $(TOP)/build/userspace
PROGRAM ?= $(TOP)/build/itrace-native

CFLAGS ?= -O2 -g
SHIMS := $(TOP)/selftests/host/x86
FLAGS := -std=gnu11 -D_GNU_SOURCE -I$(SHIMS)/include -I$(SHIMS) -I$(TOP)/module -I$(TOP)/uapi \
	 -I$(TOP)/userspace/lib/include -fno-strict-aliasing \
	 -Wall -Wextra -Werror -Wno-missing-field-initializers

SHARED_DIRS := $(addprefix $(TOP)/module/,arch/x86/decode arch/x86/compile block)
SHARED := $(wildcard $(SHARED_DIRS:=/*.c)) $(addprefix $(TOP)/module/compiled/,area.c log.c) \
	  $(addprefix $(TOP)/module/state/,syscall.c write_table.c command_table.c)
OBJECTS := $(patsubst $(TOP)/%.c,$(O)/%.o,$(SHARED) $(SHIMS)/cpu.c $(abspath $(wildcard *.c)))

$(PROGRAM): $(OBJECTS) $(ITRACE_BUILD)/libitrace.so
	$(CC) $(CFLAGS) -o $@ $(OBJECTS) -L$(ITRACE_BUILD) -Wl,-rpath,$(ITRACE_BUILD) -litrace

# As in the kernel.
$(O)/module/%.o: FLAGS += -mgeneral-regs-only -fno-jump-tables

$(O)/%.o: $(TOP)/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)
