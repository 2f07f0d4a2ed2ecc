# SPDX-License-Identifier: GPL-2.0
# The guest's test programs and their workloads. The top Makefile calls this with
# O (output), ITRACE_BUILD (libitrace's folder), KSELFTEST (the kernel's headers for tests)
# and TARGET (the architecture). With PROGRAMS, such as trace/ptrace, no other test is built.

TARGET ?= x86
ifeq ($(TARGET),x86)
SUITES := trace safety kernel scope bench
WORKLOAD_FOLDERS := workloads
else
SUITES := trace safety scope $(TARGET)
WORKLOAD_FOLDERS := workloads workloads/$(TARGET)
FOR_X86 := $(wildcard workloads/*.S) $(shell grep -rl 'selftest:.* x86' $(SUITES:$(TARGET)=) workloads)
endif

WARNINGS := -Wall -Wextra -Werror -Wno-unused-parameter
CPPFLAGS := -D_GNU_SOURCE -MMD -MP -Ilib -Ilib/arch/$(TARGET) -I../userspace/lib/include \
	    -I../uapi -isystem $(KSELFTEST)
CFLAGS := -O2 -g -pthread $(WARNINGS)
LIBITRACE := $(ITRACE_BUILD)/libitrace.so

objects = $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(1)/*.c))
programs = $(addprefix $(O)/,$(basename $(filter-out $(FOR_X86),$(wildcard $(1)))))

TESTS := $(call programs,$(SUITES:=/*.c))
FILE_WORKLOADS := $(call programs,$(WORKLOAD_FOLDERS:=/*.c))
FOLDER_WORKLOADS := $(patsubst %/main,%,$(call programs,workloads/*/main.c))
C_WORKLOADS := $(FILE_WORKLOADS) $(FOLDER_WORKLOADS)
CXX_WORKLOADS := $(call programs,workloads/*.cpp)
GO_WORKLOADS := $(call programs,workloads/*.go)
BARE_WORKLOADS := $(call programs,$(WORKLOAD_FOLDERS:=/*.S))

.PHONY: all workloads install
all: workloads $(if $(PROGRAMS),$(filter $(PROGRAMS:%=$(O)/%),$(TESTS)),$(TESTS))
workloads: $(C_WORKLOADS) $(C_WORKLOADS:=-static) $(CXX_WORKLOADS) $(BARE_WORKLOADS)
workloads: $(GO_WORKLOADS) $(O)/workloads/libplugin.so $(O)/workloads/libdrift.so

$(O)/obj/workloads/%32.o $(O)/workloads/%32 $(O)/workloads/%32-static: BITS := -m32

$(O)/obj/workloads/random_program.o $(O)/obj/workloads/writes.o: CFLAGS += -Wno-missing-field-initializers
$(O)/workloads/hazards: CFLAGS += -no-pie
# Loading libstdc++ takes two million instructions.
$(O)/workloads/throw: CFLAGS += -static
$(O)/workloads/scenes: CFLAGS += -static-libstdc++ -static-libgcc -Wl,-z,now
$(O)/obj/scope/%.o $(O)/obj/trace/writes.o: CFLAGS += -Wno-missing-field-initializers
$(O)/scope/%: private LDLIBS := -lelf

$(O)/kernel/%: private LDLIBS := -lZydis

# These use the kernel suite's support, with a decoder of their own.
$(filter $(O)/ppc64le/%,$(TESTS)): $(patsubst %,$(O)/obj/kernel/support/%.o,\
					  company flow memory scenario subject)
$(O)/ppc64le/%: private LDLIBS := $(O)/libselftest.a $(LIBITRACE)
$(O)/obj/ppc64le/%.o: CFLAGS += -Wno-missing-field-initializers

# The kselftest harness's assertions compare whatever types they are given.
$(TESTS:$(O)/%=$(O)/obj/%.o): CFLAGS += -O1 -Wno-sign-compare -Wno-clobbered

$(O)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(BITS) -c -o $@ $<

$(O)/libselftest.a: $(call objects,lib) $(call objects,lib/arch/$(TARGET))
	rm -f $@ && $(AR) rcs $@ $^

.SECONDEXPANSION:

$(TESTS): $(O)/%: $(O)/obj/%.o $$(call objects,$$(*D)/support) $(O)/libselftest.a $(LIBITRACE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN/../../userspace' -lm $(LDLIBS)

workload_objects = $(if $(wildcard $(1).c),$(O)/obj/$(1).o,$(call objects,$(1)))

$(C_WORKLOADS): $(O)/%: $$(call workload_objects,$$*)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(BITS) -o $@ $^ -lm

$(C_WORKLOADS:=-static): $(O)/%-static: $$(call workload_objects,$$*)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(BITS) -static -o $@ $^ -lm

$(CXX_WORKLOADS): $(O)/%: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CFLAGS) -o $@ $<

$(GO_WORKLOADS): $(O)/%: %.go
	GOARCH=$(TARGET:x86=amd64) CGO_ENABLED=0 GOCACHE=$(O)/go-cache go build -o $@ $<

$(O)/workloads/libplugin.so: scope/plugin/plugin.c
$(O)/workloads/libdrift.so: trace/preload/drift.c
$(O)/workloads/libplugin.so $(O)/workloads/libdrift.so:
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

$(BARE_WORKLOADS): $(O)/%: %.S
	@mkdir -p $(@D)
	$(CC) $(BITS) -g -nostdlib -static -Wl,--build-id,-z,noexecstack -o $@ $<

# As the collection "itrace" of a kselftest installation, which this makes or adds to. MODULES is
# where the two modules were built. Programs that need hours or a guest of their own are left out.
COLLECTION = $(INSTALL_PATH)/itrace
SOURCES = $(filter-out $(FOR_X86) bench/%,$(wildcard $(SUITES:=/*.c) $(SUITES:=/*.sh)))
INSTALLED = $(patsubst %.c,%,$(shell grep -LE 'selftest:.*( long( |$$)|boot=|cpu=)' $(SOURCES)))
ENTRIES = $(subst /,-,$(INSTALLED))

install:
	rm -rf $(COLLECTION) && mkdir -p $(COLLECTION)/selftests
	cp --parents lib/tap.sh safety/support/recorder.bash $(filter %.sh,$(INSTALLED)) $(COLLECTION)/selftests
	cd $(O) && cp -r --parents workloads $(filter-out %.sh,$(INSTALLED)) $(COLLECTION)/selftests
	chmod +x $(COLLECTION)/selftests/*/*.sh
	cd $(MODULES) && cp --parents module/itrace.ko probe/itrace_probe.ko $(COLLECTION)
	install -D -t $(COLLECTION)/userspace $(ITRACE_BUILD)/itrace $(ITRACE_BUILD)/libitrace.so.1
	install -D -m 644 -t $(COLLECTION)/sysfs-docs ../sysfs-docs/sysfs-kernel-itrace
	install kselftest.sh $(COLLECTION)
	echo $(TARGET) > $(COLLECTION)/arch
	echo timeout=1800 > $(COLLECTION)/settings
	for entry in $(ENTRIES); do ln -s kselftest.sh $(COLLECTION)/$$entry; done
	cd $(INSTALL_PATH) && mkdir -p kselftest && touch kselftest-list.txt && \
	cp -n $(KSELFTEST)/run_kselftest.sh . && \
	cp -n $(KSELFTEST)/runner.sh $(KSELFTEST)/prefix.pl kselftest && \
	sed -i '/^itrace:/d' kselftest-list.txt && \
	printf 'itrace:%s\n' $(ENTRIES) >> kselftest-list.txt

-include $(shell find $(O) -name '*.d' 2> /dev/null)
