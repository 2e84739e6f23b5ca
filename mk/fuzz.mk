# SPDX-License-Identifier: GPL-2.0
# libFuzzer targets, selftests/*/NAME.fuzz.c, under ASan and UBSan:
#   make fuzz [ONLY=NAME] [FUZZ_SECONDS=600]

FUZZ_SECONDS ?= 600
FUZZ_CFLAGS := $(STANDARD) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_LIBRARY := $(patsubst %.c,$(O)/fuzz/%.o,$(wildcard ctl/base/*.c ctl/placement/*.c ctl/state/*.c))
FUZZERS := $(patsubst %.c,$(O)/fuzz/%,$(wildcard selftests/*/$(or $(ONLY),*).fuzz.c))

.PHONY: fuzz fuzzers

fuzzers: $(FUZZERS)

fuzz: $(FUZZERS)
	$(Q)set -e; for fuzzer in $^; do \
		mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$$fuzzer- \
			-dict=selftests/fuzz/words.dict $$fuzzer.corpus selftests/state/samples; \
	done

$(FUZZERS): %: %.o $(O)/fuzz/core.a
	$(call say,LINK)
	$(Q)$(CLANG) $(FUZZ_CFLAGS) -o $@ $^ $(ALL_LDLIBS)

$(O)/fuzz/core.a: $(FUZZ_LIBRARY)
	$(call say,AR)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

$(FUZZ_LIBRARY) $(FUZZERS:=.o): $(O)/fuzz/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(ALL_CPPFLAGS) -Iselftests $(FUZZ_CFLAGS) -MD -MP -c -o $@ $<

-include $(FUZZ_LIBRARY:.o=.d) $(FUZZERS:=.d)
