# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Private networks of namespaces, for the tests, the benchmarks and the demo.
#
#     client              director             b1, b2, ...
#     192.0.2.2           192.0.2.1            192.0.2.11, 192.0.2.12, ...
#     2001:db8::2         2001:db8::1          2001:db8::11, 2001:db8::12, ...
#       eth0                eth0 (XDP)           eth0; the service addresses on lo
#        |                   |                    |
#     ---+-------------------+--------------------+---  br0, in the host "switch"
#
# The client routes the service addresses through the director. Hosts have short names here; their
# namespaces carry a prefix that no other run has.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PATH=$BUILD:$BUILD/selftests/tools:$PATH:/usr/sbin:/sbin
VIP4=198.51.100.1
VIP6=2001:db8:100::1
# How much longer everything may take, as in an emulated guest.
SLOWDOWN=${SLOWDOWN:-1}

fail() {
	echo "$*" >&2
	exit 1
}

# Starts a scope: a scratch directory $TMP, and a list of things to undo when this shell exits.
scope_begin() {
	TMP=$(mktemp -d -t slotlb.XXXXXX)
	LAB=${LAB:-slotlb-${TMP##*.}}
	export SLOTLB_STATE_DIR=${LAB_STATE_DIR:-$TMP/state}
	trap scope_end EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP
}

scope_end() {
	local undo

	set +e
	trap '' INT TERM HUP
	trap - ERR
	if [[ -e $TMP/.undo ]]; then
		while read -r undo; do
			eval "$undo" </dev/null
		done < <(tac "$TMP/.undo")
	fi
	rm -rf "$TMP"
}

# defer COMMAND...: runs it when the scope ends, last first.
defer() {
	echo "${*@Q}" >>"$TMP/.undo"
}

# wait_for SECONDS COMMAND...: polls until the command succeeds, or fails at the deadline.
wait_for() {
	local deadline=$((SECONDS + $1 * SLOWDOWN + 1))

	shift
	until "$@"; do
		if ((SECONDS >= deadline)); then
			echo "timed out waiting for: $*" >&2
			return 1
		fi
		sleep 0.05
	done
}

# on HOST COMMAND...
on() {
	ip netns exec "$LAB-$1" "${@:2}"
}

# ip_on HOST ARGUMENT...: the same as `on HOST ip`, with one process fewer.
ip_on() {
	ip -n "$LAB-$1" "${@:2}"
}

# spawn HOST COMMAND...: runs it in the background until the scope ends. Its id is in $!.
spawn() {
	ip netns exec "$LAB-$1" "${@:2}" &
	defer stop $!
}

# stop PID [SIGNAL]
stop() {
	{ kill -"${2:-KILL}" "$1" && wait "$1"; } 2>/dev/null || true
}

# listening HOST PORT
listening() {
	[[ $(on "$1" ss -Hltn "sport = :$2") ]]
}

host_remove() {
	ip netns pids "$LAB-$1" | xargs -r kill -KILL 2>/dev/null
	ip netns del "$LAB-$1"
}

# host_add HOST: a namespace with only its loopback device.
host_add() {
	ip netns add "$LAB-$1"
	defer host_remove "$1"
	on "$1" sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0 \
		net.ipv4.conf.{all,default}.rp_filter=0
	ip_on "$1" link set lo up
}

# cable HOST DEVICE PEER_HOST PEER_DEVICE: a veth pair that XDP can work with. XDP_TX needs GRO on
# the other end, and a sender with offloads would hand XDP unfinished checksums and huge segments.
cable() {
	ip_on "$1" link add "$2" up type veth peer name "$4" netns "$LAB-$3"
	ip_on "$3" link set "$4" up
	on "$1" ethtool -K "$2" tx off >/dev/null
	on "$3" ethtool -K "$4" tx off gro on >/dev/null
}

# lab_host HOST N: a host on the switch, as 192.0.2.N and 2001:db8::N.
lab_host() {
	host_add "$1"
	cable "$1" eth0 switch "$1"
	ip_on switch link set "$1" master br0
	ip_on "$1" -batch - <<-EOF
		address add 192.0.2.$2/24 dev eth0
		address add 2001:db8::$2/64 dev eth0
	EOF
}

# lab_backend N: the host bN, which accepts the service addresses but does not answer ARP for them.
lab_backend() {
	lab_host "b$1" $((10 + $1))
	on "b$1" sysctl -qw net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2
	ip_on "b$1" -batch - <<-EOF
		address add $VIP4/32 dev lo
		address add $VIP6/128 dev lo
	EOF
}

# lab_route N: the client reaches the service addresses through 192.0.2.N and 2001:db8::N.
lab_route() {
	ip_on client -batch - <<-EOF
		route replace ${VIP4%.*}.0/24 via 192.0.2.$1
		route replace ${VIP6%::*}::/64 via 2001:db8::$1
	EOF
}

lab_switch() {
	host_add switch
	ip_on switch link add br0 up type bridge mcast_snooping 0
}

# lab_up BACKENDS: the network drawn above, with no program loaded.
lab_up() {
	local n

	lab_switch
	lab_host director 1
	# The destination of xdpcost's frames.
	ip_on director link set eth0 address 02:00:00:00:00:01
	lab_host client 2
	lab_route 1
	for ((n = 1; n <= $1; n++)); do
		lab_backend $n
	done
}

# ctl ARGUMENT...: slotctl for the device of the host $LAB_DIRECTOR, by default "director".
ctl() {
	on "${LAB_DIRECTOR:-director}" slotctl -d eth0 "$@"
}

# lab_serve HOST...: runs tools/serve on port 80 of each, answering with the host's name.
lab_serve() {
	local host

	for host; do
		spawn "$host" serve "$host"
	done
	for host; do
		wait_for 10 listening "$host" 80
	done
}

program_id() {
	ip_on director -json link show eth0 | jq -e '.[0].xdp.prog.id'
}

# The bytes of kernel memory that the director's programs and maps take.
kernel_bytes() {
	on director bpftool -j net show dev eth0 | jq '.[0] | (.xdp + .tc)[].id' | xargs bpfmem
}
