# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# A service "web" on a fleet, and a client that holds flows to it.

# shellcheck source=selftests/moves/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../moves/lib.sh"
# shellcheck source=selftests/lib/fleet.sh
source "$ROOT/selftests/lib/fleet.sh"

# fleet_web DIRECTORS [SETTING...]: a new, settled service on b1 to b3.
fleet_web() {
	echo 'services: []' | operator apply --prune --wait --timeout $((30 * SLOWDOWN)) -
	operator apply --wait --timeout $((30 * SLOWDOWN)) - <<-EOF
		services:
		- name: web
		  listen: $VIP4:80/tcp, $VIP4:80/udp, [$VIP6]:80/tcp, [$VIP6]:80/udp
		$(printf '  %s\n' "${@:2}")
		  slots: 4096
		  backends: [$(address 1 2 3 | paste -sd,)]
	EOF
	wait_for 30 settled "$1"
	wait_for 30 paths_are "$1"
	holder_start
}

holder_start() {
	FLOWS=0
	coproc HOLDER { exec ip netns exec "$LAB-client" hold; }
	defer stop "$HOLDER_PID"
}

# open_flows COUNT KIND...: that many of each kind and family. $ANSWERED has who answered them.
open_flows() {
	local kind vip names=

	for kind in "${@:2}"; do
		for vip in $VIP4 $VIP6; do
			hold open "$kind" "$1" "$vip"
			names+=" $HELD"
			FLOWS=$((FLOWS + $1))
		done
	done
	ANSWERED=$(tr ' ' '\n' <<<"$names" | sort -u | xargs)
}

expect_intact() {
	expect_held "$FLOWS"
}

# Leaves their number in $BROKEN.
count_broken() {
	hold check
	BROKEN=${HELD#* }
}

# retire N: the director dies, and the fleet stops expecting it.
retire() {
	director_kill "$1"
	wait_for 30 operator fleet forget "d$1" 2>/dev/null
}
