#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: unsanitized
# The manual page and the completions keep up with slotctl.
source "$(dirname "$0")/../lib.sh"

MAPS=$ROOT/selftests/state/samples/maps.yaml

suite_setup() {
	STAGED=$TMP/staged
	make -sC "$ROOT" O="${BUILD#"$ROOT"/}" install-tool PREFIX="$STAGED" >/dev/null
	PAGE=$(MANWIDTH=2000 LC_ALL=C man --warnings -l "$STAGED/share/man/man1/slotctl.1" 2>"$TMP/warnings")
	expect_eq "$(<"$TMP/warnings")" ""
	mapfile -t COMMANDS < <(slotctl --help | sed -En 's/^  ([a-z]+( [a-z]+)?) .*/\1/p')
	expect_between ${#COMMANDS[@]} 30 200 commands
	CONFIG=$TMP/config.yaml
	cat >"$CONFIG" <<-EOF
		services:
		  - {name: web, listen: "$VIP4:80/tcp", backends: [192.0.2.11, "2001:db8::12"], slots: 64}
		  - {name: dns, listen: "$VIP4:53/udp", backends: [192.0.2.13]}
	EOF
}

# expect_documented WHAT: every word on standard input is in the page.
expect_documented() {
	local word count=0 missing=

	while read -r word; do
		count=$((count + 1))
		[[ $PAGE =~ (^|[^a-zA-Z_-])"$word"([^a-zA-Z_-]|$) ]] || missing+=" $word"
	done
	expect_between $count 3 1000 "$1"
	expect_eq "$missing" "" "$1 that the page lacks"
}

options_of() {
	# shellcheck disable=SC2086
	slotctl $1 --help | sed -En 's/^  (-., |    )(--[^ ]+).*/\2/p'
}

test_the_page_has_every_command_and_option() {
	local command

	printf '%s\n' "${COMMANDS[@]}" | expect_documented commands
	for command in "${COMMANDS[@]}"; do
		options_of "$command"
	done | sort -u | expect_documented options
}

test_the_page_has_every_environment_variable() {
	grep -rhoE '(getenv\(|hook_set\([^,]+, |set_end\(hook, )"[A-Z_]+|"SLOTLB_[A-Z_]+' "$ROOT/ctl" |
		sed -E 's/^(hook_set|set_end).*"/SLOTLB_/; s/.*"//' | sort -u | expect_documented variables
}

test_the_page_has_every_output_field() {
	lab_up 2
	ctl load
	ctl apply "$CONFIG" >/dev/null
	on b1 slotctl backend setup "$VIP4"
	sed 's/192.0.2.13/192.0.2.12/' "$CONFIG" >"$TMP/next.yaml"
	{
		ctl --json drain web 192.0.2.11
		ctl --json show
		ctl --json table dns | jq '.[0]'
		ctl --json locate web 203.0.113.7:40000 --explain
		ctl --json plan "$TMP/next.yaml"
		ctl --json status || true
		slotctl --json -f "$MAPS" locate moving a b c d e f g h --replicas 2
		slotctl --json -f "$MAPS" table ranges
		slotctl --json compare "$MAPS" "$MAPS" cache
		on b1 slotctl --json backend show
		on b1 slotctl --json backend check 198.51.100.2 || true
	} >"$TMP/output"
	jq -r '.. | objects | keys[]' "$TMP/output" | sort -u | expect_documented fields
}

# in_bash LINE: what Tab offers at the end of the line.
in_bash() (
	set +eu
	trap - ERR
	# shellcheck source=/dev/null
	source /usr/share/bash-completion/bash_completion
	# shellcheck source=/dev/null
	source "$STAGED/share/bash-completion/completions/slotctl"
	read -ra COMP_WORDS < <(sed -E 's/:+/ & /g' <<<"$1")
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_LINE=$1 COMP_POINT=${#1} COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	_slotctl 2>/dev/null
	echo "${COMPREPLY[*]}"
)

test_bash_completes() {
	local command

	for command in "${COMMANDS[@]}"; do
		expect_match " $(in_bash "slotctl $command") " " ${command#* } "
	done
	expect_eq "$(in_bash "slotctl -d eth0 backend setup -")" "$(options_of "backend setup" | xargs)"
	expect_eq "$(in_bash "slotctl backend setup --forward g")" gue
	expect_match "$(in_bash "slotctl -d ")" '\<lo\>'
	expect_eq "$(in_bash "slotctl -f $CONFIG table ")" "dns web"
	expect_eq "$(in_bash "slotctl -f $CONFIG drain web ")" "192.0.2.11 2001:db8::12"
	expect_eq "$(in_bash "slotctl -f $CONFIG drain web 2001:db8::")" 12
	expect_eq "$(in_bash "slotctl apply ${CONFIG%.yaml}")" "$CONFIG"
}

# in_zsh LINE: the command line after Tab, in a real interactive zsh.
in_zsh() {
	# shellcheck disable=SC2016
	timeout $((20 * SLOWDOWN)) zsh -fc '
		zmodload zsh/zpty
		zpty shell zsh -fi
		zpty -w shell "fpath+=$1; autoload compinit; compinit -uD"
		zpty -w shell "$2"$'\''\t\C-aprint -r -- GOT\\: \C-e END'\''
		zpty -r shell line "*GOT: *END*"
		print -r -- "${${line##*GOT: }% END*}"' - "$STAGED/share/zsh/site-functions" "$1" | xargs
}

test_zsh_completes() {
	expect_eq "$(in_zsh "slotctl backend te")" "slotctl backend teardown"
	expect_eq "$(in_zsh "slotctl backend setup --forw")" "slotctl backend setup --forward"
	expect_eq "$(in_zsh "slotctl -f $CONFIG drain web 20")" "slotctl -f $CONFIG drain web 2001:db8::12"
}

run_cases "$@"
