# SPDX-License-Identifier: GPL-2.0
# Tests, benchmarks and their tools, all found by name: see docs/testing.md.

KSELFTEST := $(O)/kselftest/kselftest_harness.h
TEST_BPF_SOURCES := $(wildcard selftests/*/*.bpf.c)
TEST_SKELETONS := $(TEST_BPF_SOURCES:%.bpf.c=$(O)/%.skel.h)
TEST_LIB_SOURCES := $(filter-out %.bpf.c,$(wildcard selftests/lib/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard selftests/*/*.test.c))
BENCH_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard selftests/*/*.bench.c))
TEST_TOOLS := $(patsubst %.c,$(O)/%,$(filter-out %.bpf.c,$(wildcard selftests/tools/*.c)))
TEST_LINKED := $(TEST_PROGRAMS) $(BENCH_PROGRAMS) $(TEST_TOOLS)
TEST_OBJECTS := $(TEST_LINKED:=.o) $(TEST_LIB_SOURCES:%.c=$(O)/%.o)
TEST_CPPFLAGS := -Iselftests -isystem $(O)/kselftest -isystem $(O)/selftests \
		 -DSOURCE_DIR='"$(CURDIR)"' -DBUILD_DIR='"$(abspath $(O))"'
# The harness's macros declare parameters that a test need not use, and fixtures without prototypes.
TEST_CFLAGS := -Wno-unused-parameter -Wno-missing-prototypes

.PHONY: selftests test-headers test-tools bench

selftests: test-tools $(TEST_PROGRAMS) $(BENCH_PROGRAMS)
test-tools: all $(KSELFTEST) $(TEST_TOOLS)
test-headers: $(SKELETONS) $(TEST_SKELETONS) $(KSELFTEST)

bench: test-tools $(BENCH_PROGRAMS)
	$(Q)BUILD=$(abspath $(O)) selftests/run-benchmarks $(ONLY)

$(KSELFTEST):
	$(call say,FETCH)
	$(Q)scripts/fetch-kselftest $(@D)

$(TEST_LINKED): %: %.o $(O)/selftests/lib.a $(O)/core.a
	$(call say,LINK)
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(O)/selftests/lib.a: $(TEST_LIB_SOURCES:%.c=$(O)/%.o)
	$(call say,AR)
	@mkdir -p $(@D)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

$(TEST_OBJECTS): $(O)/%.o: %.c | test-headers
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) $(ALL_CFLAGS) $(TEST_CFLAGS) -MD -MP -c -o $@ $<

$(TEST_SKELETONS): $(O)/%.skel.h: %.bpf.c
	$(call say,SKEL)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -c -o $(@:.skel.h=.bpf.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(@:.skel.h=.bpf.o) > $@

-include $(TEST_OBJECTS:.o=.d) $(TEST_SKELETONS:.skel.h=.bpf.d)
