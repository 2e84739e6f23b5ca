/* SPDX-License-Identifier: LGPL-2.1 */
/* Tables that the linker gathers from many files, as the kernel does its initcalls. */
#ifndef SLOTLB_BASE_REGISTRY_H
#define SLOTLB_BASE_REGISTRY_H

/* The table holds pointers: the compiler and the sanitizers are free to pad anything larger. */
#define REGISTER(table, type, object) \
	static type *object##_entry __attribute__((used, section(#table))) = &(object)

/* Declares @first and @end, the bounds of the table. */
#define REGISTRY(table, type, first, end)                                      \
	extern type *first[] __asm__("__start_" #table) __attribute__((weak)); \
	extern type *end[] __asm__("__stop_" #table) __attribute__((weak))

#endif
