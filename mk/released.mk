# SPDX-License-Identifier: GPL-2.0
# The last release with map layout 1, built from the project's history for the upgrade tests.

RELEASED_COMMIT := 2c785b36a8ef70ebc0f85218d9f828a93f20f474
RELEASED_DIR ?= $(O)/released

.PHONY: released

selftests: released

# A source archive or a shallow clone lacks the commit. Then only the upgrade suites fail.
released:
	$(Q)if [ -e $(RELEASED_DIR)/build/slotctl ]; then :; \
	elif git cat-file -e $(RELEASED_COMMIT) 2>/dev/null; then \
		$(MAKE) --no-print-directory $(RELEASED_DIR)/Makefile && \
		$(MAKE) --no-print-directory -C $(RELEASED_DIR) O=build SANITIZE= WERROR= all; \
	else \
		echo "warning: git cannot read commit $(RELEASED_COMMIT), so the upgrade suites will fail" >&2; \
	fi

# The rename keeps an interrupted extraction from counting as complete.
$(RELEASED_DIR)/Makefile:
	$(call say,ARCHIVE)
	$(Q)$(RM) -r $(@D) $(@D).partial && mkdir -p $(@D).partial
	$(Q)git archive -o $(@D).partial/source.tar $(RELEASED_COMMIT)
	$(Q)tar -xf $(@D).partial/source.tar -C $(@D).partial && $(RM) $(@D).partial/source.tar
	$(Q)mv $(@D).partial $(@D)
