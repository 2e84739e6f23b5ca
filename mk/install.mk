# SPDX-License-Identifier: GPL-2.0
# make install [PREFIX=/usr/local] [DESTDIR=], make install-dkms, make deb

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/slotlb
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# DKMS looks nowhere else.
DKMSDIR ?= /usr/src/slotlb-$(VERSION)

INSTALL_DATA := install -D -m 644
SUBSTITUTE = sed -e 's|@BINDIR@|$(BINDIR)|g; s|@DATADIR@|$(DATADIR)|g; s|@VERSION@|$(VERSION)|g'
install_filled = $(SUBSTITUTE) $(1) | $(INSTALL_DATA) /dev/stdin $(DESTDIR)$(2)
DOCUMENTS := $(wildcard README.md docs/*.* docs/*/*.* examples/*)
DEB_TREE := $(O)/deb/slotlb-$(VERSION)

.PHONY: manual install install-tool install-dkms deb

manual: $(O)/slotctl.1
install: install-tool

$(O)/slotctl.1: man/slotctl.1.in scripts/make-manual $(O)/slotctl
	$(call say,MAN)
	$(Q)scripts/make-manual $(O)/slotctl < $< > $@

install-tool: all manual
	install -D -t $(DESTDIR)$(BINDIR) $(O)/slotctl
	$(INSTALL_DATA) -t $(DESTDIR)$(PREFIX)/lib/slotlb $(O)/slotlb.bpf.o
	$(call install_filled,$(O)/slotctl.1,$(MANDIR)/man1/slotctl.1)
	for file in $(DOCUMENTS); do $(INSTALL_DATA) $$file $(DESTDIR)$(DOCDIR)/$$file || exit; done
	install -D -t $(DESTDIR)$(DATADIR)/slotlb completions/candidates
	$(INSTALL_DATA) -t $(DESTDIR)$(DATADIR)/slotlb/monitoring monitoring/*
	$(call install_filled,completions/slotctl.bash,$(DATADIR)/bash-completion/completions/slotctl)
	$(call install_filled,completions/slotctl.zsh,$(ZSHDIR)/_slotctl)
	$(foreach unit,$(wildcard systemd/*.in),\
		$(call install_filled,$(unit),$(UNITDIR)/$(notdir $(unit:.in=))) &&) true

install-dkms:
	for file in $(KMOD_SOURCES); do $(INSTALL_DATA) $$file $(DESTDIR)$(DKMSDIR)/$$file || exit; done
	$(call install_filled,kmod/dkms.conf.in,$(DKMSDIR)/dkms.conf)

# From a copy, since debhelper writes into the tree and beside it.
deb:
	$(RM) -r $(O)/deb
	mkdir -p $(DEB_TREE)
	cp -R $(filter-out build $(O) slotlb.ko,$(wildcard *)) $(DEB_TREE)
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u O dpkg-buildpackage -b --no-sign
	$(RM) -r $(DEB_TREE)
	@ls $(O)/deb/*.deb
