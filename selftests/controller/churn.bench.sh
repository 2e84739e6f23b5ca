#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The controller's memory and descriptors through CHURN_SECONDS (20) of changes of every kind.

# shellcheck source=selftests/controller/farm.sh
source "$(dirname "$0")/farm.sh"

DURATION=${CHURN_SECONDS:-20}
SERVICES=10
POOL=1000
CHECKS=("{kind: tcp, interval: 1s}" "{url: 'http://:80/healthz', interval: 500ms, hold-down: 0}"
	"{kind: https, insecure: true, port: 80, interval: 10s}" "{kind: dns, interval: 1s}"
	"{kind: exec, command: [true], interval: 20s}" "{kind: http, target: backend, body: farm}")

write_config() {
	local n

	echo services:
	for ((n = 0; n < SERVICES; n++)); do
		farm_service "s$n" "${VIP4%.*}.$((n + 1)):80/tcp" \
			"${CHECKS[(n + $1) % ${#CHECKS[@]}]}, slow-start: 2s, idle-timeout: 2s" \
			$(((n * 97 + $1 * 13) % (POOL - 30))) 30
	done
}

churn() {
	local service=s$((RANDOM % SERVICES)) address
	address=$(farm_addresses $((RANDOM % POOL)) 1)

	case $(($1 % 10)) in
	0) write_config $(($1 / 10)) >"$TMP/next" && mv "$TMP/next" "$TMP/config" &&
		kill -HUP "$CONTROLLER" ;;
	1) ctl service add "t$1" "${VIP4%.*}.100:80/tcp" --check tcp && ctl add "t$1" "$address" ;;
	2) ctl add "$service" "$address" && ctl remove "$service" "$address" ;;
	3) ctl service remove "t$(($1 - 2))" ;;
	4) rm "$TMP/farm.sick" 2>/dev/null || touch "$TMP/farm.sick" ;;
	5) ip_on director link set eth0 mtu $((1400 + RANDOM % 100)) ;;
	6) ip_on director neigh del "$address" dev eth0 || true ;;
	7) metrics >/dev/null ;;
	8) ctl add "$service" "$address" && ctl drain "$service" "$address" ;;
	9) (($1 % 100 != 99)) || ctl load ;;
	esac 2>>"$TMP/commands.log"
}

descriptors() {
	local all=("/proc/$CONTROLLER/fd/"*)

	echo ${#all[@]}
}

# The fewest of several readings, since checks that are under way hold descriptors.
sample() {
	local n

	for n in {1..10}; do
		descriptors
		sleep 0.05
	done | sort -n | sed -n 1p >"$TMP/fewest"
	printf '%6d s %8d changes %8d kB resident %5d descriptors\n' $((SECONDS - start)) "$1" \
		"$(memory_kb "$CONTROLLER" VmRSS)" "$(<"$TMP/fewest")"
}

scope_begin
RANDOM=1
farm_up $POOL
nginx_start farm
write_config 0 >"$TMP/config"
run_start "$TMP/config"
start=$SECONDS
for ((step = 1, samples = 1; samples <= 10; step++)); do
	churn $step
	sleep 0.2
	if ((SECONDS - start >= samples * DURATION / 10)); then
		sample $step
		samples=$((samples + 1))
	fi
done
echo "$(metric slotlb_health_changes_total) changes of health," \
	"$(metric slotlb_reconcile_duration_seconds_count) passes," \
	"$(metric slotlb_reconcile_failures_total) of them failed"
run_stop
