#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lookups beside the originals, and `locate -` on streams of keys.

# shellcheck source=selftests/lib/lab.sh
source "$(dirname "$0")/../lib/lab.sh"
set -eu -o pipefail
scope_begin

LD_PRELOAD=$BUILD/selftests/shards/lookups.so redis-server --version

printf '\nlocate -, 100 servers\n%-8s %10s %12s %10s\n' hash keys 'CPU seconds' 'peak kB'
for hash in flow redis ketama; do
	echo "services: [{name: m, hash: $hash, backends: [$(seq -s, -f 192.0.2.%g 100)]}]" >"$TMP/m.yaml"
	for count in 100000 10000000; do
		rows=$(seq $count | sed 's/^/user:/' |
			command time -o "$TMP/cost" -f '%U %S %M' slotctl -f "$TMP/m.yaml" locate m - | wc -l)
		awk -v hash=$hash -v rows="$rows" \
			'{ printf "%-8s %10d %12.2f %10d\n", hash, rows, $1 + $2, $3 }' "$TMP/cost"
	done
done
