# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Installation happens in a mount namespace where the system's directories are overlays, so it never
# reaches this machine.

[[ ${INSTALL_PRIVATE:-} ]] || INSTALL_PRIVATE=1 exec unshare --mount "$0" "$@"

# shellcheck source=selftests/moves/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../moves/lib.sh"

# Until the end of the case. /run/systemd is hidden, so that no package reaches a running systemd.
scratch_system() {
	local directory

	mount -t tmpfs scratch "$TMP"
	defer umount --lazy "$TMP"
	for directory in /etc /usr /var /boot; do
		mkdir -p "$TMP/layers$directory/"{upper,work}
		mount -t overlay overlay "$directory" \
			-o "lowerdir=$directory,upperdir=$TMP/layers$directory/upper,workdir=$TMP/layers$directory/work"
		defer umount --lazy "$directory"
	done
	if [[ -d /run/systemd ]]; then
		mount -t tmpfs hidden /run/systemd
		defer umount /run/systemd
	fi
}

# clone DIRECTORY: what git knows of the tree, uncommitted changes included, by way of a URL.
clone() {
	local origin=$TMP/origin.git

	git init -q --bare "$origin"
	git -C "$ROOT" --git-dir="$origin" --work-tree=. add -A
	git -C "$ROOT" --git-dir="$origin" --work-tree=. -c user.name=test -c user.email=test@localhost \
		commit -qm "The tree under test"
	git clone -q "file://$origin" "$1"
	rm -rf "$origin"
}

# From here on, slotctl is the installed one. The tools that play client and server stay.
use_installed() {
	PATH=$BUILD/selftests/tools:/usr/local/bin:/usr/bin:/usr/sbin
	hash -r
	expect_eq "$(command -v slotctl)" "$1"
}

# Leaves 40 connections open, spread over two backends.
expect_balancing() {
	local n

	lab_up 0
	for n in 1 2; do
		lab_host b$n 1$n
		on b$n slotctl backend setup "$VIP4" "$VIP6"
	done
	lab_serve b1 b2
	web_up "1 2"
	hold open chatty 40 "$VIP4"
	expect_eq "$(xargs -n1 <<<"$HELD" | sort -u | xargs)" "b1 b2"
}

# A program that knows of the library only what pkg-config says.
expect_library() {
	cp "$ROOT/examples/redis-client.c" "$TMP"
	# shellcheck disable=SC2046
	cc -o "$TMP/client" "$TMP/redis-client.c" $(pkg-config --cflags --libs slotlb hiredis)
	expect_match "$(ldd "$TMP/client")" "libslotlb.so.0 => $1"
}
