# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the benchmarks of controllers and fleets: a large state, and what a process spends on it.

# shellcheck source=selftests/bench/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../bench/lib.sh"

# routed_services COUNT: a configuration of ipip services, each with 100 backends of its own in 10/8.
routed_services() {
	jq -n --argjson count "$1" --arg vip "$VIP4" '{services: [range($count) as $s | {
		name: "s\($s)", listen: "\($vip):\(80 + $s)/tcp", forward: "ipip",
		backends: [range(100) | "10.\($s / 256 | floor).\($s % 256).\(. + 1)"]
	}]}'
}

# cpu_ms PID: of the threads that it has now.
cpu_ms() {
	cat "/proc/$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%d\n", sum / 1e6 }'
}

# memory_kb PID VmRSS|VmHWM
memory_kb() {
	awk -v field="$2:" '$1 == field { print $2 }' "/proc/$1/status"
}
