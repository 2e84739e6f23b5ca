# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A director for the benchmarks, on a cable that leads nowhere.
#
#     director eth0 ------ eth0 wire
#     198.18.0.1/15, 2001:db8::1/64; backends are permanent neighbours, or lie behind 198.18.0.2

# shellcheck source=selftests/lib/lab.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/lab.sh"
set -eu -o pipefail
shopt -s inherit_errexit

# backends 4|6 FIRST COUNT
backends() {
	local n

	for ((n = 256 + $2; n < 256 + $2 + $3; n++)); do
		if (($1 == 4)); then
			echo "198.18.$((n / 256)).$((n % 256))"
		else
			printf '2001:db8::%x\n' $n
		fi
	done
}

# The cable's MTU is $MTU, or 1500.
director_up() {
	host_add director
	host_add wire
	cable director eth0 wire eth0
	ip_on wire link set eth0 mtu "${MTU:-1500}"
	{
		echo "link set eth0 address 02:00:00:00:00:01 mtu ${MTU:-1500}"
		echo "address add 198.18.0.1/15 dev eth0"
		echo "address add 2001:db8::1/64 dev eth0"
		echo "route add 10.0.0.0/8 via 198.18.0.2"
		{ echo 198.18.0.2 && backends 4 1 1000 && backends 6 1 200; } | awk '{
			printf "neigh add %s dev eth0 lladdr 02:00:00:01:%02x:%02x\n",
				$1, NR / 256, NR % 256
		}'
	} | ip_on director -batch -
	ctl load
}

# Adds the addresses on standard input to the service "web".
add_backends() {
	local addresses

	mapfile -t addresses
	ctl add web "${addresses[@]}"
}

# run_rows ROW...: calls row_ROW for each, or for those of them in $ROWS, each in its own scope.
run_rows() {
	local row status=0

	set +e
	for row; do
		[[ ! ${ROWS:-} || " $ROWS " == *" $row "* ]] || continue
		(
			set -e
			scope_begin
			"row_$row"
		)
		status=$((status | $?))
	done
	return $status
}
