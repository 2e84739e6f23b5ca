# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# One host, "b", for the tests of `slotctl backend`.

# shellcheck source=selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

case_setup() {
	host_add b
	ip_on b -batch - <<-EOF
		link add eth0 up type veth peer name eth1
		address add 192.0.2.11/24 dev eth0
	EOF
}

backend() {
	on b slotctl backend "$@"
}

# All that `setup` might touch.
snapshot() {
	on b sh -c 'ip -brief address; grep . /proc/sys/net/ipv4/conf/*/arp_* /proc/sys/net/ipv4/conf/*/rp_filter'
}

# Runs the commands that `check` recommends.
follow_advice() {
	local advice

	advice=$(not backend check --json "$@" | jq -r '.problems[].fix')
	on b sh -ec "$advice" >/dev/null
}
