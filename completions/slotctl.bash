# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

_slotctl() {
	local cur words cword found

	# Without splitting at the colons of IPv6 addresses and URLs.
	_get_comp_words_by_ref -n := cur words cword
	found=$(@DATADIR@/slotlb/candidates "${words[@]:0:cword}" "$cur" | cut -f1)
	if [[ $found == :files ]]; then
		_filedir
		return
	fi
	# Not by compgen -W, which would expand what it is given.
	mapfile -t COMPREPLY < <(prefix=$cur awk 'NF && substr($0, 1, length(ENVIRON["prefix"])) == ENVIRON["prefix"]' <<<"$found")
	__ltrim_colon_completions "$cur"
}

complete -F _slotctl slotctl
