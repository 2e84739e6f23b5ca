# SPDX-License-Identifier: GPL-2.0
# `make lint/FILE.c` checks one source file with the flags that build it; scripts/lint calls this.

CLANG_TIDY ?= clang-tidy-22
SPARSE ?= sparse
LINT_FLAGS = $(ALL_CPPFLAGS) $(STANDARD)
SPARSE_FLAGS := -Wsparse-error -Wno-decl -Wno-non-pointer-null -Wno-vla \
		-Wno-transparent-union -Wno-unknown-attribute -Wno-declaration-after-statement
# Sparse stops at C17. It is given C23's new keywords; new syntax, such as typed enums, it refuses.
SPARSE_FLAGS += -std=gnu17 -include stdbool.h -include stdalign.h -include assert.h \
		-Dthread_local=_Thread_local

lint/%.bpf.c: %.bpf.c
	$(Q)$(CLANG) $(BPF_CFLAGS) -fsyntax-only $<
	$(Q)$(CLANG_TIDY) --quiet $< -- -fno-caret-diagnostics $(BPF_CFLAGS)

lint/selftests/%.c: selftests/%.c | test-headers
	$(Q)$(CC) $(ALL_CPPFLAGS) $(TEST_CPPFLAGS) $(ALL_CFLAGS) $(TEST_CFLAGS) -fsyntax-only $<
	$(Q)$(CLANG_TIDY) --quiet $< -- -fno-caret-diagnostics $(LINT_FLAGS) $(TEST_CPPFLAGS)

lint/selftests/%.bpf.c: selftests/%.bpf.c
	$(Q)$(CLANG_TIDY) --quiet $< -- -fno-caret-diagnostics $(BPF_CFLAGS)

# Sparse takes no string as long as the object that a skeleton holds.
$(O)/sparse/%.skel.h: $(O)/skel/%.skel.h
	@mkdir -p $(@D)
	$(Q)sed '/"\\$$/,/";$$/c return "";' $< > $@

lint/%.c: %.c | $(SKELETONS:$(O)/skel/%=$(O)/sparse/%)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -S -o /dev/null $<
	$(Q)$(SPARSE) $(SPARSE_FLAGS) -I$(O)/sparse $(ALL_CPPFLAGS) $<
	$(Q)$(CLANG_TIDY) --quiet $< -- -fno-caret-diagnostics $(LINT_FLAGS)
