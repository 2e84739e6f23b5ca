# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2120
# A controller and nginx backends in the lab of selftests/lib/lab.sh.

# shellcheck source=selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# The timing of a check that need not be the default's, for the middle of a mapping.
QUICK="interval: $((100 * SLOWDOWN))ms, timeout: $((400 + 100 * SLOWDOWN))ms"
LAB_METRICS=127.0.0.1:9180
declare -A NGINX

# nginx_start HOST [SERVER-DIRECTIVES]: / answers with the host's name, and so does /healthz unless
# the file $TMP/HOST.sick exists. Its id is in ${NGINX[HOST]}, and its log in $TMP/HOST.log.
nginx_start() {
	cat >"$TMP/$1.conf" <<-EOF
		daemon off;
		master_process off;
		pid $TMP/$1.pid;
		events { worker_connections ${NGINX_CONNECTIONS:-512}; }
		http {
			log_format seen '\$server_addr \$host \$ssl_server_name \$request_uri';
			access_log off;
			keepalive_requests 1000000;
			server {
				listen 80 backlog=4096;
				listen [::]:80;
				${2:-}
				location / { return 200 "$1\n"; }
				location /healthz {
					access_log $TMP/$1.log seen;
					if (-e $TMP/$1.sick) { return 503 "sick\n"; }
					return 200 "$1 is well\n";
				}
			}
		}
	EOF
	spawn "$1" nginx -e stderr -c "$TMP/$1.conf"
	NGINX[$1]=$!
	wait_for 10 listening "$1" 80
}

# run_start [ARGUMENT...]: its id is in $CONTROLLER, and its log in $TMP/run.log.
run_start() {
	local before

	if [[ ! -e $TMP/run.log ]]; then
		touch "$TMP/run.log"
		defer show_log_on_failure
	fi
	before=$(logged_count 'running on')
	spawn director slotctl -d eth0 run --metrics $LAB_METRICS "$@" 2>>"$TMP/run.log"
	CONTROLLER=$!
	wait_for 20 logged 'running on' $((before + 1))
}

# It must end cleanly, which under the sanitizers also means without leaks.
run_stop() {
	kill "$CONTROLLER"
	wait "$CONTROLLER"
	touch "$TMP/passed"
}

show_log_on_failure() {
	[[ -e $TMP/passed ]] || tail -n 40 "$TMP/run.log"
}

logged_count() {
	grep -cE -- "$1" "$TMP/run.log" || true
}

# logged REGEX [TIMES]: a health change is logged before its table is published, so a test that
# then sends traffic waits for states_are, which reads the published table.
logged() {
	(($(logged_count "$1") >= ${2:-1}))
}

# states_are 'STATE...' [SERVICE]: of its backends, in the order of their addresses.
states_are() {
	[[ $(ctl show --json "${2:-web}" | jq -r '[.services[0].backends[].state] | join(" ")') == "$1" ]]
}

# web_up BACKENDS CHECK [SETTING...]: the lab, nginx, a controller, and "web" with all of them up.
web_up() {
	local n addresses=() states=()

	lab_up "$1"
	for ((n = 1; n <= $1; n++)); do
		nginx_start "b$n"
		addresses+=("192.0.2.$((10 + n))")
		states+=(up)
	done
	run_start
	ctl service add web "$VIP4:80/tcp" --check "$2" "${@:3}"
	ctl add web "${addresses[@]}"
	wait_for 10 states_are "${states[*]}"
}

# answers COUNT [HOST]: the name that answers each of that many new connections.
answers() {
	on client curl -sS -m $((5 * SLOWDOWN)) --fail-early -H 'Connection: close' \
		"http://${2:-$VIP4}/[1-$1]"
}

# expect_served_by 'NAME...' [HOST]: new connections all succeed, and reach just these.
expect_served_by() {
	local names

	names=$(answers 60 "${2:-}")
	expect_eq "$(sort -u <<<"$names" | xargs)" "$1" "the backends that answer"
}

load_start() {
	spawn client browse "${CONNECTIONS:-45}" "$VIP4" >"$TMP/load"
	LOAD=$!
	wait_for 20 grep -qs ready "$TMP/load"
}

# expect_unbroken NAME...: ends the load. Each of these held connections, and all are alive.
expect_unbroken() {
	local name

	stop "$LOAD" TERM
	for name; do
		expect_eq "$(grep "^$name " "$TMP/load" | sort -u | xargs)" "$name alive"
	done
}

metrics() {
	on director curl -sSf "http://$LAB_METRICS/metrics"
}

# metric NAME: the value of the sample with exactly that name and labels.
metric() {
	metrics | awk -v name="$1" '$1 == name { print $2 }'
}

# lock_of HOST: the file by which commands and the controller take turns at its eth0.
lock_of() {
	echo "/run/slotlb/$(on "$1" stat -Lc %i /proc/self/ns/net)-$(on "$1" cat /sys/class/net/eth0/ifindex).lock"
}

now_ms() {
	echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# within SECONDS COMMAND...: the command, polled, succeeds by then. For what the manual promises.
within() {
	local start

	start=$(now_ms)
	wait_for $(($1 + 5)) "${@:2}"
	expect_between $(($(now_ms) - start)) 0 $(($1 * 1000)) "milliseconds until '${*:2}'"
	echo "${*:2}: after $(($(now_ms) - start)) ms"
}

# TCP hides a lost packet, so this counts datagrams: those that the client's stack has sent to the
# service's port, and those that the backends' stacks have found nobody listening for.
stream_start() {
	ctl service set web "$VIP4:80/tcp" "$VIP4:80/udp"
	spawn client python3 -c 'import signal, socket, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
for _ in range(600000):
    with socket.socket(type=socket.SOCK_DGRAM) as s:
        s.sendto(b"x", (sys.argv[1], 80))
    time.sleep(0.001)' "$VIP4"
	STREAM=$!
	wait_for 10 not all_datagrams_are 0
}

# udp_count HOST COUNTER
udp_count() {
	on "$1" nstat -asz "$2" | awk 'NR == 2 { print $2 }'
}

all_datagrams_are() {
	local host sum=0

	for host in "${!NGINX[@]}"; do
		sum=$((sum + $(udp_count "$host" UdpNoPorts)))
	done
	((sum == $1))
}

expect_nothing_lost() {
	local sent

	stop "$STREAM" TERM
	sent=$(udp_count client UdpOutDatagrams)
	wait_for 5 all_datagrams_are "$sent"
	echo "all $sent datagrams arrived"
}
