# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A fleet in namespaces, for the tests, the benchmarks and the demo. It builds on lab.sh.
#
#     client -------- router          d1, d2, ...       e1, e2, e3       b1, b2, ...
#     203.0.113.2     192.0.2.2       192.0.2.21, ...   192.0.2.31, ...  192.0.2.11, ...
#                     BIRD, ECMP      slotctl, BIRD     etcd
#                       |               |                 |                |
#     ------------------+---------------+-----------------+----------------+---  br0
#
# The router is also the operator's machine: it reaches etcd, and is not a director. A daemon's
# log, process id and data are under $FLEET, by the name of its host.

# Tests sit through the timers of etcd and BFD, so a slow guest stretches these less than deadlines.
TIMER_SCALE=$((1 + SLOWDOWN / 4))

# daemon HOST NAME COMMAND...: it ends with its namespace, or by daemon_signal.
daemon() {
	# shellcheck disable=SC2016
	on "$1" setsid --fork bash -c 'echo $$ >"$0.pid" && exec "$@"' "$FLEET/$1.$2" "${@:3}" \
		</dev/null &>>"$FLEET/$1.$2.log"
	wait_for 10 test -s "$FLEET/$1.$2.pid"
}

gone() {
	! ps -o stat= -p "$1" | grep -qv Z
}

# daemon_signal HOST NAME SIGNAL
daemon_signal() {
	kill -"$3" "$(<"$FLEET/$1.$2.pid")"
}

# daemon_stop HOST NAME [SIGNAL]
daemon_stop() {
	daemon_signal "$1" "$2" "${3:-KILL}"
	wait_for 20 gone "$(<"$FLEET/$1.$2.pid")"
	rm "$FLEET/$1.$2.pid"
}

# etcd_start N [OPTION...]
etcd_start() {
	daemon "e$1" etcd etcd --name "e$1" --data-dir "$FLEET/e$1.data" \
		--initial-cluster "$ETCD_CLUSTER" --logger zap --log-level warn \
		--heartbeat-interval $((100 * TIMER_SCALE)) --election-timeout $((1000 * TIMER_SCALE)) \
		--{listen,initial-advertise}-peer-urls="http://192.0.2.3$1:2380" \
		--{listen,advertise}-client-urls="${ETCD_SCHEME:-http}://192.0.2.3$1:2379" "${@:2}"
}

etcd_ctl() {
	ETCDCTL_API=3 on router etcdctl --endpoints "${SLOTLB_STORE#*//}" "$@"
}

store_answers() {
	operator export &>/dev/null
}

# etcd_up MEMBERS [OPTION...]: the switch, the router's host and a cluster. Sets SLOTLB_STORE.
etcd_up() {
	local n members=

	FLEET=$TMP ETCD_CLUSTER=
	lab_switch
	lab_host router 2
	for ((n = 1; n <= $1; n++)); do
		ETCD_CLUSTER+=${ETCD_CLUSTER:+,}e$n=http://192.0.2.3$n:2380
		members+=${members:+,}192.0.2.3$n:2379
		lab_host "e$n" "3$n"
	done
	export SLOTLB_STORE=etcd://$members
	for ((n = 1; n <= $1; n++)); do
		etcd_start $n "${@:2}"
	done
	wait_for 30 store_answers
}

# operator ARGUMENT...: slotctl on a machine that is not a director.
operator() {
	on router slotctl "$@"
}

# director N ARGUMENT...
director() {
	SLOTLB_NAME=d$1 SLOTLB_STATE_DIR=$FLEET/d$1.state on "d$1" slotctl -d eth0 "${@:2}"
}

# controller_start N [OPTION...]
controller_start() {
	SLOTLB_NAME=d$1 SLOTLB_STATE_DIR=$FLEET/d$1.state \
		daemon "d$1" controller slotctl -d eth0 run "${@:2}"
}

# bird_start HOST EXAMPLE [ADDRESS]: runs the configuration that we ship, with only its definitions changed.
bird_start() {
	sed -e "s/^\(define DIRECTOR =\).*/\1 ${3:-};/" \
		-e "s/^\(define BFD_MS =\).*/\1 $((300 * TIMER_SCALE));/" \
		"$ROOT/examples/bird-$2.conf" >"$FLEET/$1.bird.conf"
	daemon "$1" bird bird -f -c "$FLEET/$1.bird.conf" -s "$FLEET/$1.bird.socket"
}

# director_add N: its host, its controller and its BIRD.
director_add() {
	lab_host "d$1" "2$1"
	controller_start "$1"
	bird_start "d$1" director "192.0.2.2$1"
}

# director_kill N: as if its power had failed, so nothing says goodbye.
director_kill() {
	ip_on switch link set "d$1" down
	daemon_stop "d$1" controller
	daemon_stop "d$1" bird
	ip_on "d$1" link set eth0 xdp off
}

director_boot() {
	ip_on switch link set "d$1" up
	controller_start "$1"
	bird_start "d$1" director "192.0.2.2$1"
}

fleet_backend() {
	lab_backend "$1"
	ip_on "b$1" -batch - <<-EOF
		route add default via 192.0.2.2
		route add default via 2001:db8::2
	EOF
}

router_up() {
	host_add client
	cable client eth0 router client
	on router sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
		net.ipv{4,6}.fib_multipath_hash_policy=1
	ip_on router -batch - <<-EOF
		address add 203.0.113.1/24 dev client
		address add 2001:db8:200::1/64 dev client
	EOF
	ip_on client -batch - <<-EOF
		address add 203.0.113.2/24 dev eth0
		address add 2001:db8:200::2/64 dev eth0
		route add default via 203.0.113.1
		route add default via 2001:db8:200::1
	EOF
	bird_start router router
}

# fleet_up DIRECTORS BACKENDS [ETCD_MEMBERS]: all that is drawn above, with no service yet.
fleet_up() {
	local n

	etcd_up "${3:-3}"
	router_up
	for ((n = 1; n <= $2; n++)); do
		fleet_backend $n
	done
	for ((n = 1; n <= $1; n++)); do
		director_add $n
	done
}

# paths_are COUNT: the router spreads each service address over that many directors.
paths_are() {
	[[ $(ip_on router -4 route show "$VIP4" | grep -c via) == "$1" &&
		$(ip_on router -6 route show "$VIP6" | grep -c via) == "$1" ]]
}

# fleet_is JQ_CONDITION
fleet_is() {
	operator fleet --json 2>/dev/null | jq -e "$1" >/dev/null
}

# settled COUNT: that many directors are ready, and all agree.
settled() {
	fleet_is ".agree and ([.directors[] | select(.state == \"ready\" and (.problem | not))] | length) == $1"
}
