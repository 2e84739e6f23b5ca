# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A service "web" on every port 80 of the lab, and a client that holds flows to it.

# shellcheck source=selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# address N...: those of the backends bN.
address() {
	local n

	for n; do
		echo "192.0.2.$((10 + n))"
	done
}

# web COMMAND "N..." [OPTION...]: a command about backends of the service.
web() {
	# shellcheck disable=SC2046,SC2086
	ctl "$1" web $(address $2) "${@:3}"
}

# web_up "N..." [OPTION...]: a freshly loaded director with the service on those backends.
web_up() {
	export SLOTLB_STATE_DIR=$TMP/state
	ctl load
	defer ctl unload
	ctl service add web "$VIP4:80/"{tcp,udp} "[$VIP6]:80/"{tcp,udp} "${@:2}"
	web add "$1"
	holder_start
}

holder_start() {
	coproc HOLDER { exec ip netns exec "$LAB-client" hold; }
	defer stop "$HOLDER_PID"
}

# hold COMMAND...: gives tools/hold a command, and leaves its answer in $HELD.
hold() {
	echo "$*" >&"${HOLDER[1]}"
	read -r HELD <&"${HOLDER[0]}"
}

# expect_held COUNT: as many flows are open, and none has broken.
expect_held() {
	hold check
	expect_eq "$HELD" "$1 0" "flows open and broken"
}

# shown FILTER: part of the service, as `show` has it.
shown() {
	ctl --json show web | jq -r ".services[0] | $1"
}

# state_of N: empty once the backend has gone.
state_of() {
	shown ".backends[] | select(.address == \"$(address "$1")\") | .state"
}

# is_in_state N STATE
is_in_state() {
	[[ $(state_of "$1") == "$2" ]]
}

moving_slots() {
	shown .moving_slots
}

is_settled() {
	[[ $(moving_slots) == 0 ]]
}

counter() {
	ctl --json show | jq -e "(.drops + .events).$1"
}
