# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The frame of a shell suite, which sources this, defines functions named test_* and ends with
#
#     run_cases "$@"
#
# Each case runs in a subshell under `set -e`, with its own $TMP, state directory and deferred
# commands. If there is a function suite_setup, it runs once, and the cases share its hosts and its
# state directory. If there is a function case_setup, it runs at the start of each case.

# shellcheck source=selftests/lib/lab.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/lab.sh"
# shellcheck source=/dev/null
source "$BUILD/kselftest/ktap_helpers.sh" || fail "run 'make selftests' first"

# expect_eq ACTUAL EXPECTED [WHAT]
expect_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value} at line ${BASH_LINENO[0]}: got '$1', expected '$2'"
}

# expect_match TEXT EXTENDED_REGEX
expect_match() {
	[[ $1 =~ $2 ]] || fail "line ${BASH_LINENO[0]}: '$1' does not match '$2'"
}

# expect_between NUMBER LOW HIGH [WHAT]
expect_between() {
	if ! [[ $1 =~ ^-?[0-9]+$ ]] || (($1 < $2 || $1 > $3)); then
		fail "${4:-value} at line ${BASH_LINENO[0]}: got '$1', expected $2 to $3"
	fi
}

# expect_exit STATUS TEXT COMMAND...: the command ends with that status, having printed the text.
expect_exit() {
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	[[ $status == "$1" && $output == *"$2"* ]] ||
		fail "line ${BASH_LINENO[0]}: '${*:3}' gave $status, '$output'; expected $1, '$2'"
}

# not COMMAND...: `set -e` ignores a command that starts with "!", but not this.
not() {
	! "$@"
}

stop_at_errors() {
	set -eEu -o pipefail
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
}

run_case() (
	stop_at_errors
	scope_begin
	if declare -F case_setup >/dev/null; then
		case_setup
	fi
	"test_$1"
)

report_cases() {
	local name status log=$TMP/case.log

	set +eE
	trap - ERR
	for name; do
		# Not in a condition, where the shell would ignore `set -e` throughout the case.
		run_case "$name" >"$log" 2>&1 </dev/null
		status=$?
		sed 's/^/# /' "$log"
		if ((status)); then
			ktap_test_fail "$name"
		else
			ktap_test_pass "$name"
		fi
	done
	ktap_finished
}

# run_cases [-l | NAME...]: lists the cases, or runs those named, or all.
run_cases() {
	local all

	mapfile -t all < <(sed -n 's/^test_\([A-Za-z0-9_]*\)() *[{(].*/\1/p' "$0")
	if [[ ${1:-} == -l ]]; then
		printf '%s\n' "${all[@]}"
		return
	fi
	(($#)) || set -- "${all[@]}"
	ktap_print_header
	ktap_set_plan $#
	scope_begin
	if declare -F suite_setup >/dev/null; then
		stop_at_errors
		LAB_STATE_DIR=$SLOTLB_STATE_DIR
		suite_setup
	fi
	report_cases "$@"
}
