# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the benchmarks: one host that stands for thousands of l2 backends.
#
#     director eth0 ------ eth0 farm
#     198.18.0.1/15        198.18.0.2, all of 198.19.0.0/16, and the service addresses

# shellcheck source=selftests/controller/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
# shellcheck source=selftests/controller/scale.sh
source "$ROOT/selftests/controller/scale.sh"

# farm_addresses FIRST COUNT
farm_addresses() {
	awk -v first="$1" -v count="$2" 'BEGIN {
		for (n = first; n < first + count; n++)
			printf "198.19.%d.%d\n", n / 250, n % 250 + 1
	}'
}

# farm_up COUNT: the neighbours are static, as the machine's limit on others is not ours to raise.
farm_up() {
	host_add director
	host_add farm
	cable director eth0 farm eth0
	ip_on farm -batch - <<-EOF
		link set eth0 address 02:00:00:00:00:02
		address add 198.18.0.2/24 dev eth0
		route add local 198.19.0.0/16 dev lo
		route add local ${VIP4%.*}.0/24 dev lo
	EOF
	ip_on director address add 198.18.0.1/15 dev eth0
	farm_addresses 0 "$1" | sed 's/.*/neigh add & dev eth0 lladdr 02:00:00:00:00:02/' |
		ip_on director -batch -
}

# farm_service NAME LISTEN CHECK FIRST COUNT: an item for the list of services.
farm_service() {
	echo "- {name: $1, listen: '$2', check: $3, backends: [$(farm_addresses "$4" "$5" | paste -sd,)]}"
}
