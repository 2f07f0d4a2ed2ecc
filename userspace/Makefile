# SPDX-License-Identifier: GPL-2.0
# The itrace command and libitrace. Everything that is built goes under $(O).

O ?= $(abspath ../build/userspace)
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
OBJCOPY ?= objcopy
CFLAGS ?= -O2 -g
WERROR ?= -Werror

# The command finds it from its own place.
PLUGINDIR := $(abspath $(BINDIR)/../lib/itrace)
VERSION := $(shell sed -n 's/.* ITRACE_VERSION "\(.*\)"/\1/p' ../uapi/itrace/version.h)
SONAME := libitrace.so.1
LIBS := -liberty -lZydis -ldw -lelf -llzma -lzstd -lz -lseccomp -pthread

ALL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	      -I. -I$(O) -Ilib/include -I../uapi -pthread -fPIC -fno-semantic-interposition \
	      -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes -Wshadow $(WERROR) \
	      $(CPPFLAGS) $(CFLAGS)

objects = $(patsubst %.c,$(O)/%.o,$(sort $(wildcard $(1))))
LIB_OBJECTS := $(call objects,lib/*/*.c)
CLI_OBJECTS := $(call objects,cli/*.c cli/*/*.c resolve/*.c formats/*.c analysis/*/*.c support/*.c)

.PHONY: all install install-dkms
.DELETE_ON_ERROR:

all: $(O)/itrace $(O)/libitrace.a $(O)/libitrace.so

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo '  CC      userspace/$<'
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The HTML report's files and gdb's script, each as the bytes of a string and without its licence line
$(O)/cli/report/html.o: $(patsubst %,$(O)/cli/report/page.%.inc,html css js)
$(O)/cli/debug/debug.o: $(O)/cli/debug/commands.py.inc
$(O)/%.inc: % Makefile
	@mkdir -p $(@D)
	@{ sed 1d $< | od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g"; echo 0; } > $@

# One object with the internal names made local, so that they cannot clash with a user's.
$(O)/libitrace.a: $(LIB_OBJECTS)
	@echo '  AR      $(@F)'
	@$(LD) -r -o $(O)/libitrace.o $^
	@$(OBJCOPY) --wildcard --keep-global-symbol='itrace_*' $(O)/libitrace.o
	@$(AR) rcs $@ $(O)/libitrace.o

$(O)/$(SONAME): $(LIB_OBJECTS) lib/libitrace.map
	@echo '  LD      $(@F)'
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,--version-script=lib/libitrace.map -o $@ $(LIB_OBJECTS) $(LIBS)

$(O)/libitrace.so: $(O)/$(SONAME)
	@ln -sf $(SONAME) $@

# Recording shares the library's internal ELF code. Plug-ins call the command's own copy of the rest.
$(O)/itrace: $(CLI_OBJECTS) $(LIB_OBJECTS)
	@echo '  LD      $(@F)'
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--export-dynamic-symbol='itrace_*' -o $@ $^ $(LIBS)

install: all
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(O)/itrace
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(O)/libitrace.a $(O)/$(SONAME)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libitrace.so'
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/itrace' lib/include/itrace/*.h ../uapi/itrace/*.h
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man1' man/*.1
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man3' man/*.3
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/itrace/kernel/linux' ../module/include/linux/*.h
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/systemtap/tapset' systemtap/*.stp
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/itrace/examples' examples/*.c
	install -D -m 644 packaging/itrace.bash \
		'$(DESTDIR)$(PREFIX)/share/bash-completion/completions/itrace'
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig' '$(DESTDIR)$(PLUGINDIR)'
	sed -e '/^#/d' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(LIBS)|' \
		-e 's|@PLUGINDIR@|$(PLUGINDIR)|' lib/libitrace.pc.in \
		> '$(DESTDIR)$(LIBDIR)/pkgconfig/libitrace.pc'

install-dkms: SOURCE = $(DESTDIR)/usr/src/itrace-$(VERSION)
install-dkms:
	install -d '$(SOURCE)'
	cp -r ../module ../uapi '$(SOURCE)'
	sed 's|@VERSION@|$(VERSION)|' packaging/dkms.conf > '$(SOURCE)/dkms.conf'

-include $(LIB_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
