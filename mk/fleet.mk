# SPDX-License-Identifier: GPL-2.0
# etcd's gateway speaks Base64, which the C library keeps in libresolv.
ALL_LDLIBS += -lresolv
