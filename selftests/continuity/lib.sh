# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The service "web" of moves/lib.sh with real sockets of both families, an optional controller, and
# an optional second director: the host "standby", at 192.0.2.3 and 2001:db8::3.

# Both libraries define web_up. The one in moves/lib.sh applies.
# shellcheck source=selftests/controller/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../controller/lib.sh"
# shellcheck source=selftests/moves/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../moves/lib.sh"

VIPS=("$VIP4" "$VIP6")
# The number of flows that open_flows has opened.
FLOW_COUNT=0

# create_lab BACKEND_COUNT: the lab, with tools/serve on each backend.
create_lab() {
	local hosts

	lab_up "$1"
	mapfile -t hosts < <(seq -f b%g "$1")
	lab_serve "${hosts[@]}"
}

add_standby() {
	lab_host standby 3
}

# run_on_standby COMMAND...: `ctl` addresses the second director, which has its own state.
run_on_standby() {
	LAB_DIRECTOR=standby SLOTLB_STATE_DIR=$TMP/standby.state "$@"
}

# load_standby_from_export: gives the second director the configuration of the first.
load_standby_from_export() {
	ctl export >"$TMP/export.yaml"
	run_on_standby ctl load
	run_on_standby ctl apply "$TMP/export.yaml" >/dev/null
}

# open_flows COUNT KIND...: COUNT flows of each kind of tools/hold, for each family.
open_flows() {
	local kind vip

	for kind in "${@:2}"; do
		for vip in "${VIPS[@]}"; do
			hold open "$kind" "$1" "$vip"
			FLOW_COUNT=$((FLOW_COUNT + $1))
		done
	done
}

expect_flows_unbroken() {
	expect_held "$FLOW_COUNT"
}

# expect_responders 'NAME...' PORT [ASK_OPTION...]: new flows of each family reach exactly these.
expect_responders() {
	local vip names

	for vip in "${VIPS[@]}"; do
		names=$(on client ask -n 60 "${@:3}" "$vip" "$2" | cut -f2 | sort -u | xargs)
		expect_eq "$names" "$1" "the responders at $vip port $2"
	done
}

# send_datagrams COUNT PORT: to each service address, without waiting for replies.
send_datagrams() {
	# shellcheck disable=SC2016
	on client bash -ec 'for vip in "${@:3}"; do
		for ((i = 0; i < $1; i++)); do echo >"/dev/udp/$vip/$2"; done
	done' - "$1" "$2" "${VIPS[@]}"
}

start_udp_stream() {
	spawn client udp_stream 32 "${VIPS[@]}" >"$TMP/udp_stream"
	UDP_STREAM_PID=$!
	wait_for 30 grep -qs ready "$TMP/udp_stream"
}

# Expects that every flow kept its backend, and sets $LOST_DATAGRAM_COUNT.
finish_udp_stream() {
	local sent_count broken_count

	kill "$UDP_STREAM_PID"
	wait "$UDP_STREAM_PID"
	read -r sent_count LOST_DATAGRAM_COUNT broken_count < <(tail -n 1 "$TMP/udp_stream")
	echo "UDP stream: $sent_count datagrams sent, $LOST_DATAGRAM_COUNT lost"
	expect_eq "$broken_count" 0 "broken UDP flows"
}

expect_udp_stream_lossless() {
	finish_udp_stream
	expect_eq "$LOST_DATAGRAM_COUNT" 0 "lost datagrams"
}

# add_frame_counter HOST DEVICE: counts the frames for the service addresses that the host's stack
# receives on DEVICE, after XDP. It drops those past a quota, which ends any forwarding loop.
add_frame_counter() {
	on "$1" nft -f - <<-EOF
		table netdev $2 {
			counter frames {}
			chain service {
				counter name frames quota over 1 mbytes drop
			}
			chain input {
				type filter hook ingress device $2 priority 0
				ip daddr $VIP4 jump service
				ip6 daddr $VIP6 jump service
			}
		}
	EOF
}

# get_frame_count HOST DEVICE
get_frame_count() {
	on "$1" nft -j list counter netdev "$2" frames | jq -e '.nftables[1].counter.packets'
}

# is_sum_at_least MINIMUM COMMAND...: the command prints one number a line.
is_sum_at_least() {
	local sum

	sum=$("${@:2}" | jq -es add) && ((sum >= $1))
}

# change_addresses add|del DEVICE: the service addresses, on the director.
change_addresses() {
	ip_on director -batch - <<-EOF
		address $1 $VIP4/32 dev $2
		address $1 $VIP6/128 dev $2
	EOF
}

# start_keepalived IPV4_PREFIX IPV6_PREFIX [DIRECTIVE]: returns once the director holds both.
start_keepalived() {
	local index=0 prefix

	for prefix in "$1" "$2"; do
		index=$((index + 1))
		cat <<-EOF
			vrrp_instance instance$index {
				interface eth0
				version 3
				virtual_router_id $index
				priority 255
				advert_int 0.1
				${3:-}
				virtual_ipaddress {
					$prefix
				}
			}
		EOF
	done >"$TMP/keepalived.conf"
	spawn director keepalived --dont-fork --vrrp --no-syslog --log-console \
		-f "$TMP/keepalived.conf" -p "$TMP/keepalived.pid" -r "$TMP/vrrp.pid" \
		&>"$TMP/keepalived.log"
	for prefix in "$1" "$2"; do
		wait_for 20 has_address "${prefix%/*}" || fail "$(<"$TMP/keepalived.log")"
	done
}

has_address() {
	[[ $(ip_on director -oneline address show to "$1" -tentative) ]]
}

# is_reachable PORT: one datagram to each service address gets a reply.
is_reachable() {
	on client ask -u -t 1 "$VIP4" "$1" &>/dev/null && on client ask -u -t 1 "$VIP6" "$1" &>/dev/null
}

# is_past_deadline N: a TCP flow without a record no longer goes to bN, which is draining.
is_past_deadline() {
	local backends

	backends=$(ctl locate web 203.0.113.{1..200}:1000 | cut -f3) &&
		[[ $backends != *"$(address "$1")"* ]]
}

# Adds the service "idle", which gets no other traffic, and raises its counters, one drop counter
# and one event counter.
raise_idle_counters() {
	ctl service add idle "$VIP4:82/udp" "[$VIP6]:82/udp"
	send_datagrams 3 82
	wait_for 10 is_sum_at_least 6 counter no_backend
	ctl add idle 192.0.2.12
	send_datagrams 5 82
	on client ping -qc1 -w10 "$VIP4" >/dev/null
	expect_idle_counters
}

# expect_idle_counters [NAME]: the counter NAME may have any value.
# shellcheck disable=SC2120
expect_idle_counters() {
	local counters

	counters=$(ctl --json show | jq -cS --arg ignored "${1:-}" '
		(.drops + .events | del(.[$ignored]) | with_entries(select(.value > 0))),
		(.services[] | select(.name == "idle") | [.no_backend, .backends[0].packets])' | xargs)
	expect_eq "$counters" "{no_backend:6,ping_answered:1} [6,10]" "the counters"
}

# get_packet_counts: a JSON array with the count of each backend of "web".
get_packet_counts() {
	shown '[.backends[].packets] | tojson'
}

# expect_packet_counts_at_least JSON_ARRAY
expect_packet_counts_at_least() {
	local counts

	counts=$(get_packet_counts)
	jq -en "[$1, $counts] | transpose | all(.[0] <= .[1])" >/dev/null ||
		fail "the backends' packet counts fell from $1 to $counts"
}

# Four backends, with no server on b4. Each case needs its own lab: retransmissions from an earlier
# case's sockets would raise the drop counters.
create_checked_lab() {
	create_lab 3
	lab_backend 4
}

# create_checked_service [OPTION...]: "web" on b1 and b4, with a controller that finds b4 down.
create_checked_service() {
	web_up 1 --check "{kind: tcp, interval: 200ms, timeout: 2s}" "$@"
	run_start
	web add 4
	wait_for 20 states_are "up down"
}

# Moves every slot of create_checked_service's "web" to b2 and b3.
start_checked_drain() {
	web add "2 3"
	wait_for 20 states_are "up up up down"
	web drain 1
}
