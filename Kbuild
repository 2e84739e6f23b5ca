# SPDX-License-Identifier: GPL-2.0
obj-m := slotlb.o
slotlb-y := $(addprefix kmod/,main.o netlink.o config.o tunnel.o receive.o parse.o claim.o redirect.o)
ccflags-y := -I$(src)/include -include $(src)/kmod/compat.h
