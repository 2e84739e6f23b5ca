# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the demos share: the build, HTTP servers on the tests' lab, and clients.

# shellcheck source=selftests/lib/lab.sh
source "$(dirname "${BASH_SOURCE[0]}")/../selftests/lib/lab.sh"

say() {
	printf '\n== %s\n' "$*"
}

# shown HOST COMMAND...: prints the command, and runs it there.
shown() {
	echo "$1# ${*:2}"
	on "$@"
}

demo_begin() {
	((EUID == 0)) || fail "$0: the demo makes network namespaces, so run it as root"
	cd "$ROOT" || exit
	scripts/install-deps --demo
	echo "Building"
	make -s -j"$(nproc)" >/dev/null
	scope_begin
}

# serve_http HOST...: each answers with its name. They end with their namespaces.
serve_http() {
	local host

	for host; do
		mkdir "$TMP/$host"
		echo "$host" >"$TMP/$host/index.html"
		on "$host" setsid --fork python3 -m http.server --protocol HTTP/1.1 \
			--directory "$TMP/$host" 80 </dev/null &>/dev/null
	done
	for host; do
		wait_for 30 listening "$host" 80
	done
}

tally_requests() {
	on client curl -sS --noproxy '*' --max-time 10 -H 'Connection: close' "http://$VIP4/?[1-600]" |
		sort | uniq -c | awk '{
			for (bar = ""; length(bar) < $1 / 8;)
				bar = bar "#"
			printf "  %s  %3d of 600  %s\n", $2, $1, bar
		}'
}

# hold_connections COUNT
hold_connections() {
	local report

	coproc HOLDER { exec ip netns exec "$LAB-client" python3 scripts/demo-hold.py "$VIP4" "$1"; }
	defer stop "$HOLDER_PID"
	read -r report <&"${HOLDER[0]}"
	echo "  $report"
}

# Fails if any has broken.
check_connections() {
	local report

	echo >&"${HOLDER[1]}"
	read -r report <&"${HOLDER[0]}"
	echo "  $report"
	[[ $report == *" 0 broke" ]]
}

# demo_keep HINT...: leaves the lab up, and prints commands to try and the one that takes it down.
demo_keep() {
	trap - EXIT
	stop "${HOLDER_PID:-}"
	printf '%s\n' "source ${ROOT@Q}/selftests/lib/lab.sh" "TMP=$TMP LAB=$LAB scope_end" >"$TMP/down"
	printf '\nThe lab is still up. As root:\n'
	printf '  %s\n' "export SLOTLB_STATE_DIR=$SLOTLB_STATE_DIR" "$@"
	printf 'To take it down:\n  bash %s\n' "$TMP/down"
}
