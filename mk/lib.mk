# SPDX-License-Identifier: GPL-2.0
# libslotlb, shared and static, and its example.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
OBJCOPY ?= objcopy

SONAME := libslotlb.so.0
LIB_OBJECTS := $(filter $(O)/ctl/library/%,$(CORE_OBJECTS))
LIB_PACKAGES := yaml-0.1 jansson libxxhash libmd
LIB_LDLIBS := -lmurmurhash -lm -pthread

.PHONY: lib examples install install-lib

all: lib
lib: $(O)/libslotlb.so $(O)/libslotlb.a
examples: $(O)/examples/redis-client
install: install-lib

# The linker takes from the core just what the library's own objects need. Hiding all but the
# public names keeps ours, such as report(), from clashing with a program that links statically.
$(O)/libslotlb.o: $(LIB_OBJECTS) $(O)/core.a
	$(call say,LINK)
	$(Q)$(CC) -r -nostdlib -o $@ $^
	$(Q)$(OBJCOPY) --localize-hidden $@

$(O)/libslotlb.a: $(O)/libslotlb.o
	$(call say,AR)
	$(Q)$(RM) $@ && $(AR) rcs $@ $<

$(O)/$(SONAME): $(O)/libslotlb.o
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,--no-undefined \
		-Wl,-Bsymbolic-functions -o $@ $< \
		$(shell $(PKG_CONFIG) --libs $(LIB_PACKAGES)) $(LIB_LDLIBS)

$(O)/libslotlb.so: $(O)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(O)/examples/redis-client: $(O)/examples/redis-client.o $(O)/libslotlb.so
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< -L$(O) -Wl,-rpath,'$$ORIGIN/..' -lslotlb \
		$(shell $(PKG_CONFIG) --libs hiredis)

install-lib: lib
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(O)/$(SONAME) $(O)/libslotlb.a
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libslotlb.so
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR) include/slotlb.h
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man3 man/libslotlb.3
	install -d $(DESTDIR)$(LIBDIR)/pkgconfig
	sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@PACKAGES@|$(LIB_PACKAGES)|; s|@LDLIBS@|$(LIB_LDLIBS)|' \
		ctl/library/slotlb.pc.in > $(DESTDIR)$(LIBDIR)/pkgconfig/slotlb.pc

# The suites and benchmarks run the originals beside slotlb's own.
$(O)/selftests/shards/originals.test: private ALL_LDLIBS += -lmemcached -lrdkafka
$(O)/selftests/tools/mcstore: private ALL_LDLIBS += -lmemcached
test-tools: examples
bench selftests: $(O)/selftests/shards/lookups.so

$(O)/selftests/shards/lookups.so: selftests/shards/lookups.c selftests/shards/originals.h \
				  $(O)/libslotlb.so
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) -Iselftests $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ $< -L$(O) \
		-Wl,-rpath,'$$ORIGIN/../..' -lslotlb -lmemcached -lrdkafka

-include $(O)/examples/redis-client.d
