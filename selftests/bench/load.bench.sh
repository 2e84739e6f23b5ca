#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Beyond the program alone: real frames through veth, and two cores at once.
source "$(dirname "$0")/lib.sh"

web_up() {
	director_up
	ctl service add web "$VIP4:80/tcp" --forward ipip
	backends 4 1 100 | add_backends
}

row_veth() {
	web_up
	cable wire near wire far
	echo "Through veth on one core, which also runs the sender's packet socket:"
	on wire xdpcost -p 40000 -l near -L far bounce "$(program_id)" \
		${KATRAN:+"default=$KATRAN" "stateless=$KATRAN"} | awk '
		BEGIN { split("XDP_TX alone,slotlb,Katran default,Katran stateless", names, ",") }
		NR > 1 { printf "  %-20s %8.0f packets/s\n", names[NR - 1], 1e9 / $3 }'
}

# beside SUBJECT: slotlb's cost on core 0 while core 1 runs the subject.
beside() {
	local rival

	taskset -c 1 xdpcost -w 60 -p 5000000 "$1" >/dev/null &
	rival=$!
	taskset -c 0 xdpcost -w 0.5 "$(program_id)" | awk 'NR == 2 { print $2 }'
	stop $rival
}

# The control keeps the other core as busy, in case the two are threads of one.
row_cores() {
	web_up
	echo "ns per packet while another core runs"
	for _ in 1 2 3; do
		printf '  the feeder alone: %6s    the same program: %6s\n' "$(beside bounce)" \
			"$(beside "$(program_id)")"
	done
}

run_rows veth cores
