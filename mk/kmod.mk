# SPDX-License-Identifier: GPL-2.0
# The module: make kmod [KDIR=DIRECTORY] [W=1] [C=1]

KDIR ?= /lib/modules/$(shell uname -r)/build
KMOD_SOURCES := Kbuild $(wildcard kmod/*.[ch]) include/gue.h include/slotlb_genl.h
# Before 6.13, kbuild writes beside the sources, so each kernel gets a tree of links to them.
KMOD_DIR ?= $(O)/kmod/$(subst /,_,$(realpath $(KDIR)))

.PHONY: kmod kmod-build kmod-clean

kmod: kmod-build
	$(Q)cp $(KMOD_DIR)/slotlb.ko .

# O means something else to kbuild.
kmod-build: MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
kmod-build:
	@test -e $(KDIR)/Makefile || { echo "no kernel headers in '$(KDIR)':" \
		"install linux-headers-$$(uname -r), or set KDIR" >&2; exit 1; }
	$(Q)mkdir -p $(KMOD_DIR)/kmod $(KMOD_DIR)/include
	$(Q)for file in $(KMOD_SOURCES); do ln -sf $(CURDIR)/$$file $(KMOD_DIR)/$$file; done
	$(Q)$(MAKE) --no-print-directory -C $(KDIR) M=$(abspath $(KMOD_DIR)) \
		$(if $(WERROR),KCFLAGS=-Werror CF=-Wsparse-error) modules

clean: kmod-clean
kmod-clean:
	$(RM) slotlb.ko
