#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What each kind of packet costs against the plain one in the same run: IPIP, 100 backends.
source "$(dirname "$0")/lib.sh"

layout='%-24s %8s %8s %10s\n'
kinds=(options marked padded icmp-error ping first-fragment later-fragment vlan qinq too-big
	truncated passed)

# compare TITLE XDPCOST_OPTION KIND...: with several kinds, each is added to the title.
compare() {
	local id subjects=("${@:3}")

	id=$(program_id)
	xdpcost -p 50000 "$2" "$id" "${subjects[@]/#/$id:}" |
		awk -F'[:\t]' -v layout="$layout" -v title="$1" -v several=$(($# > 3)) '
		NR == 2 { plain = $2 }
		NR > 2 {
			printf layout, title (several ? " " $2 : ""), plain, $3,
				sprintf("%.2f", $3 / plain)
		}'
}

# web_up 4|6
web_up() {
	director_up
	ctl service add web "$VIP4:80/tcp" "[$VIP6]:80/tcp" --forward ipip
	backends "$1" 1 100 | add_backends
}

# other_up [OPTION...]: the service that packets of the kinds "other" and "passed" go to.
other_up() {
	web_up 4
	ctl service add other 198.51.100.101:80/tcp --forward ipip "$@"
}

row_kinds4() {
	web_up 4
	compare IPv4 -- "${kinds[@]}"
}

row_kinds6() {
	web_up 6
	compare IPv6 -6 "${kinds[@]}"
}

row_jumbo() {
	MTU=9000 web_up 4
	compare "IPv4 jumbo" -- jumbo
}

row_source() {
	other_up --source 203.0.113.0/24
	ctl add other 198.18.1.{1..100}
	compare "IPv4 source prefix" -- other
}

row_local() {
	other_up
	ctl add other 198.18.0.1
	compare "IPv4 own share" -- passed
}

row_redirect() {
	other_up
	cable director eth1 wire eth1
	ip_on director -batch - <<-EOF
		address add 192.0.2.1/24 dev eth1
		neighbour add 192.0.2.2 dev eth1 lladdr 02:00:00:02:00:02
		route add 10.1.0.0/24 via 192.0.2.2
	EOF
	ctl add other 10.1.0.{1..100}
	compare "IPv4 second device" -- other
}

# shellcheck disable=SC2059
printf "$layout" "ns per packet" plain "this" "in plains"
run_rows kinds4 kinds6 jumbo source local redirect
