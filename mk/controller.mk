# SPDX-License-Identifier: GPL-2.0
# The controller tells systemd when it is ready, and feeds its watchdog.
ALL_LDLIBS += $(shell $(PKG_CONFIG) --libs libsystemd)
