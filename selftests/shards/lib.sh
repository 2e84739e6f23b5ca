# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Maps and servers for the suites of shard maps. Everything runs on the loopback device.

# shellcheck source=selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Each case works in its own directory.
case_setup() {
	cd "$TMP" || exit
}

# map FILE SETTINGS BACKEND...: writes a file with the map "m". Arguments are YAML in flow style.
map() {
	local backends

	printf -v backends '%s, ' "${@:3}"
	echo "services: [{name: m, ${2:+$2, }backends: [${backends%, }]}]" >"$1"
}

# keys COUNT
keys() {
	seq -f 'key:%.0f' "$1"
}

# owners FILE KEY...: on one line.
owners() {
	slotctl -f "$1" locate m -- "${@:2}" | cut -f3 | xargs
}

# serve COMMAND...: runs it until the case ends. Its id is in $!.
serve() {
	"$@" >>"$TMP/servers.log" 2>&1 &
	defer stop $! KILL
}

redis() {
	redis-cli -p "$@" | tr -d '\r'
}

redis_answers() {
	redis "$1" ping &>/dev/null
}

# redis_up PORT [OPTION...]
redis_up() {
	mkdir "$TMP/$1"
	serve redis-server --bind 127.0.0.1 --port "$1" --dir "$TMP/$1" --save '' \
		--repl-diskless-sync-delay 0 "${@:2}"
	echo $! >"$TMP/$1/pid"
	wait_for 20 redis_answers "$1"
}

redis_kill() {
	stop "$(<"$TMP/$1/pid")" KILL
}

# redis_says PORT TEXT COMMAND...
redis_says() {
	[[ $(redis "$1" "${@:3}") == *"$2"* ]]
}

# client MAP_FILE: the example.
client() {
	"$BUILD/examples/redis-client" "$@"
}
