#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: unsanitized
# libslotlb as a program that links it finds it, once installed.
source "$(dirname "$0")/lib.sh"

suite_setup() {
	PREFIX=$TMP/prefix
	make -s -C "$ROOT" O="${BUILD#"$ROOT"/}" PREFIX="$PREFIX" -o lib install-lib
	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
}

# builds_and_runs FLAG...: the program has names of its own that the library also has inside.
builds_and_runs() {
	cat >program.c <<-'EOF'
		#include <slotlb.h>
		#include <stdio.h>
		int report, failure, xcalloc;
		int main(void)
		{
			struct slotlb_map *map = slotlb_open("m.yaml", NULL);
			struct slotlb_route route;
			return !map || slotlb_lookup(map, "foo", 3, &route) || puts(route.node->host) < 0;
		}
	EOF
	map m.yaml 'hash: redis' a b c:1
	cc -std=c99 -pedantic -Wall -Werror program.c "$@" -o program
	expect_eq "$(LD_LIBRARY_PATH=$PREFIX/lib ./program)" c
}

test_shared() {
	# shellcheck disable=SC2046
	builds_and_runs $(pkg-config --cflags --libs slotlb)
	expect_match "$(readelf -d program)" 'libslotlb\.so\.0'
}

test_static() {
	# shellcheck disable=SC2046
	builds_and_runs $(pkg-config --static --cflags --libs slotlb | sed 's/-lslotlb/-l:libslotlb.a/')
	expect_eq "$(readelf -d program | grep -c slotlb || true)" 0
}

test_exports_are_the_header_and_the_manual() {
	nm -D --defined-only "$PREFIX/lib/libslotlb.so" | cut -d' ' -f3 | sort >exported
	grep -o 'slotlb_[a-z_]*(' "$PREFIX/include/slotlb.h" | tr -d '(' | sort -u | diff exported -
	grep -o 'slotlb_[a-z_]*(' "$PREFIX/share/man/man3/libslotlb.3" | tr -d '(' | sort -u | diff exported -
}

run_cases "$@"
