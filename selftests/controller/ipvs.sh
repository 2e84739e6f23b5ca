# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What ipvs.rules must turn into, whether it is read as it is or after a trip through the kernel.

# shellcheck source=selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

RULES=$ROOT/selftests/controller/ipvs.rules

# expect_import FILE
expect_import() {
	slotctl import ipvsadm <"$1" >"$TMP/imported.yaml" 2>"$TMP/losses"
	slotctl -f "$TMP/imported.yaml" export --json | jq -r '.services[] | [.listen, .forward // "l2",
		.["gue-port"] // empty, .hash // "flow", .["affinity-timeout"] // empty,
		(.backends | sort_by(.address)[] |
		"\(.address)*\(.weight // 1)")] | join(" ")' | LC_ALL=C sort | diff - <(
		cat <<-END
			198.51.100.1:443/tcp ipip source 5m 192.0.2.11*50000 192.0.2.12*25000
			198.51.100.1:53/udp gue 6080 round-robin 192.0.2.11*1
			198.51.100.1:80/tcp l2 flow 192.0.2.11*3 192.0.2.12*0
			[2001:db8:100::1]/tcp l2 source 1m 2001:db8::11*1
		END
	)
	expect_eq "$(wc -l <"$TMP/losses")" 11 losses
	while read -r loss; do
		grep -qF "not carried over: $loss" "$TMP/losses" || fail "it does not say '$loss'"
	done <<-END
		198.51.100.1:80/tcp: real server 192.0.2.13:8080 is left out: it uses NAT
		198.51.100.1:443/tcp: the persistence netmask 255.255.255.0
		198.51.100.1:443/tcp: scheduler wlc
		198.51.100.1:443/tcp: real server 192.0.2.13:443 is left out: its tunnel is GRE
		198.51.100.1:443/tcp: weights are divided by 4
		198.51.100.1:53/udp: the tunnel checksum of 192.0.2.11
		198.51.100.2:80/tcp: real server 192.0.2.11:8080 is left out: it uses NAT
		198.51.100.2:80/tcp: scheduler rr
		198.51.100.2:80/tcp: left out
		fwmark 7: left out
		sctp 198.51.100.3:3868: left out
	END
}
