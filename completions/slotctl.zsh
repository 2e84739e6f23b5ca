#compdef slotctl
# SPDX-License-Identifier: GPL-2.0

local -a found
found=(${(f)"$(@DATADIR@/slotlb/candidates "${(@Q)words[1,CURRENT-1]}" "$PREFIX")"})
if [[ $found == :files ]]; then
	_files
else
	found=("${(@)found//:/\\:}")
	found=("${(@)found/$'\t'/:}")
	_describe slotctl found
fi
