#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# How soon a change of health is in the table, and what checks and metrics cost at scale.

# shellcheck source=selftests/controller/farm.sh
source "$(dirname "$0")/farm.sh"

MEASURE_SECONDS=4

# reaction BACKENDS INTERVAL FLIPS
reaction() (
	scope_begin
	farm_up "$1"
	echo services: >"$TMP/config"
	farm_service web "$VIP4:80/tcp" "{kind: http, target: backend, interval: $2, rise: 1,
		fall: 1, hold-down: 0}" 0 "$1" | tr -d '\t\n' >>"$TMP/config"
	ctl load
	ctl apply "$TMP/config"
	# A restored service counts as having carried traffic, so its slots move as they would then.
	ctl unload
	run_start
	on director flip "/run/netns/$LAB-farm" 198.19.0.1 "$3" | sort -n | awk -v count="$1" '
		{ us[NR] = $1 }
		END {
			printf "answer to table, %4d backends: median %5.1f ms, worst %5.1f ms of %d\n",
				count, us[int((NR + 1) / 2)] / 1000, us[NR] / 1000, NR
		}'
	run_stop
)

checks_made() {
	metrics | awk '/^slotlb_checks_total.*(passed|failed)/ { sum += $2 } END { print sum }'
}

none_pending() {
	sleep 1
	[[ $(ctl show --json | jq 'any(.services[].backends[]; .state == "pending")') == false ]]
}

# cost LABEL CHECK SERVICES-A-BACKEND [dead]
cost() (
	local n port cpu checks start

	scope_begin
	farm_up 10000
	NGINX_CONNECTIONS=10000 nginx_start farm 'location = /ok { return 200; }'
	[[ ! ${4:-} ]] || ip_on farm route replace blackhole "${VIP4%.*}.0/24" table local
	echo services: >"$TMP/config"
	for n in {0..9}; do
		for ((port = 80; port < 80 + $3; port++)); do
			farm_service "s$n-$port" "${VIP4%.*}.$((n + 1)):$port/tcp" "$2" $((n * 1000)) 1000
		done
	done >>"$TMP/config"
	SLOWDOWN=10 run_start "$TMP/config"
	wait_for 120 none_pending
	sleep 1
	cpu=$(cpu_ms "$CONTROLLER") start=$(now_ms) checks=$(checks_made)
	sleep $MEASURE_SECONDS
	cpu=$(($(cpu_ms "$CONTROLLER") - cpu)) start=$(($(now_ms) - start))
	checks=$(($(checks_made) - checks))
	printf '%-28s %5d probes, %4d checks/s, %2d%% of a core, %2d MB at most, %5d backends up\n' \
		"$1" "$(metric slotlb_probes)" $((checks * 1000 / start)) \
		$((cpu * 100 / start)) $(($(memory_kb "$CONTROLLER" VmHWM) / 1000)) \
		"$(metrics | grep -c '^slotlb_backend_up.* 1$')"
	run_stop
)

# scrape SERVICES: of 100 backends each. The pause outlasts the copy of the last page.
scrape() (
	local cpu

	scope_begin
	farm_up 1
	ip_on director route add 10.0.0.0/8 via 198.19.0.1
	routed_services "$1" >"$TMP/config"
	SLOWDOWN=10 run_start "$TMP/config"
	for _ in 1 2 3; do
		cpu=$(cpu_ms "$CONTROLLER")
		on director curl -sSf -o /dev/null -w '%{time_total} %{size_download} ' \
			"http://$LAB_METRICS/metrics"
		cpu=$(($(cpu_ms "$CONTROLLER") - cpu))
		echo $cpu
		sleep $((cpu / 100 + 1))
	done | sort -n | awk -v count="$1" 'NR == 2 {
		printf "scrape, %4d services of 100: %4d ms, %4d ms of CPU, %4.1f MB\n",
			count, 1000 * $1, $3, $2 / 1e6
	}'
	run_stop
)

# The worst moment to hang is just after a check has passed.
row_defaults() {
	web_up 1 http://:80/healthz
	kill -STOP "${NGINX[b1]}"
	within 8 states_are down
	kill -CONT "${NGINX[b1]}"
	within 5 states_are up
	run_stop
}

row_scrape() {
	scrape 100
	scrape 1000
}

row_reaction() {
	reaction 100 100ms 40
	reaction 1000 400ms 16
	reaction 4096 1500ms 6
}

row_tcp() {
	cost "tcp" tcp 1
}

row_http() {
	cost "http" "'http://:80/ok'" 1
}

row_shared() {
	cost "tcp, each in three services" "'tcp://:80'" 3
}

row_dead() {
	cost "http, none answering" "'http://:80/ok'" 1 dead
}

run_rows defaults reaction tcp http shared dead scrape
