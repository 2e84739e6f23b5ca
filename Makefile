# SPDX-License-Identifier: GPL-2.0
# The program and slotctl. The other targets are in mk/, a file to a topic.

VERSION := 0.1.0
O ?= build
CLANG ?= clang-22
BPFTOOL ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
PKG_CONFIG ?= pkg-config

PACKAGES := libbpf libnl-route-3.0 libnl-genl-3.0 yaml-0.1 jansson libevent libcurl hiredis \
	    libxxhash libmd
STANDARD := -std=gnu23
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)

CFLAGS ?= -O2 -g
ALL_CPPFLAGS := -D_GNU_SOURCE -DSLOTLB_VERSION='"$(VERSION)"' -Iinclude -Ictl -isystem $(O)/skel \
		$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))) $(CPPFLAGS)
# Structures are hashed and compared as bytes, and GCC would leave the rest of a union undefined.
ALL_CFLAGS := $(STANDARD) -fzero-init-padding-bits=all -pthread -fPIC -fvisibility=hidden \
	      $(WARNINGS) $(SANITIZERS) $(CFLAGS)
ALL_LDLIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lmurmurhash -lm $(LDLIBS)
BPF_CFLAGS := -target bpf -mcpu=v3 $(STANDARD) -O2 -g -Wall -Wextra $(if $(WERROR),-Werror) \
	      -fno-strict-aliasing -fdebug-prefix-map=$(CURDIR)=. -Iinclude \
	      -idirafter /usr/include/$(shell $(CC) -print-multiarch)

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:bpf/%.c=$(O)/%.o)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(O)/skel/%.skel.h)
CTL_SOURCES := $(sort $(wildcard ctl/*/*.c))
CLI_OBJECTS := $(patsubst %.c,$(O)/%.o,$(filter ctl/cli/%,$(CTL_SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(O)/%.o,$(filter-out ctl/cli/%,$(CTL_SOURCES)))

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' $(1) $@)

.PHONY: all clean check-compiler
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/slotctl $(BPF_OBJECTS)

$(O)/slotctl: $(CLI_OBJECTS) $(O)/core.a
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

# Everything below the command line, for slotctl, the tests and the benchmarks.
$(O)/core.a: $(CORE_OBJECTS)
	$(call say,AR)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

$(O)/%.o: %.c | $(SKELETONS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

# The module is left to its kernel's compiler, so only what needs this one asks for it.
check-compiler:
	@test "$$($(CC) -dumpversion | cut -d. -f1)" -ge 16 || \
		{ echo "slotlb needs GCC 16 or later, which '$(CC)' is not; set CC" >&2; exit 1; }

$(O)/%.bpf.o: bpf/%.bpf.c | check-compiler
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -c -o $@ $<

# The linker drops DWARF and keeps BTF, which makes the embedded copy a fraction of the size.
$(O)/skel/%.skel.h: $(O)/%.bpf.o
	$(call say,SKEL)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(@:.skel.h=.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(@:.skel.h=.o) name $*_bpf > $@

clean:
	$(RM) -r $(O)

include $(sort $(wildcard mk/*.mk))
-include $(CLI_OBJECTS:.o=.d) $(CORE_OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
