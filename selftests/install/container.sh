# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A host of the lab with a systemd of its own. Its files are an overlay on this machine's, and it
# starts none of this machine's services.

declare -A INIT

# boot HOST
boot() {
	local home=$TMP/$1 cgroup

	mkdir "$home"
	mount -t tmpfs container "$home"
	defer umount --lazy "$home"
	mkdir "$home"/{upper,work,root}
	mount -t overlay overlay "$home/root" -o "lowerdir=/,upperdir=$home/upper,workdir=$home/work"
	rm -f "$home/root"/{etc/{fstab,machine-id},usr/sbin/policy-rc.d}
	systemd-id128 new >"$home/root/etc/machine-id"
	cgroup=$(findmnt --first-only -n -t cgroup2 -o TARGET)/${TMP##*/}-$1
	mkdir "$cgroup"
	defer remove_cgroup "$cgroup"
	(
		echo $BASHPID >"$cgroup/cgroup.procs"
		export SYSTEMD_NSPAWN_API_VFS_WRITABLE=network
		# shellcheck disable=SC2016
		exec nsenter --net="/run/netns/$LAB-$1" unshare --cgroup --pid --fork --mount-proc sh -c '
			mount -t tmpfs run /run && mount -t cgroup2 own /sys/fs/cgroup && exec "$@"' - \
			systemd-nspawn --quiet --directory "$home/root" --register=no --keep-unit \
			--link-journal=no --console=passive --capability=all --system-call-filter=bpf \
			--boot -- --unit=sysinit.target
	) &
	disown
	wait_for 30 find_init "$1" "$cgroup"
	wait_for 30 inside "$1" systemctl --quiet is-active sysinit.target 2>/dev/null
}

# find_init HOST CGROUP
find_init() {
	INIT[$1]=$(cat "$2/payload/init.scope/cgroup.procs" 2>/dev/null) && [[ ${INIT[$1]} ]]
}

remove_cgroup() {
	echo 1 >"$1/cgroup.kill"
	wait_for 10 grep -q 'populated 0' "$1/cgroup.events"
	find "$1" -depth -type d -delete
}

# inside HOST COMMAND...: as root would type it there.
inside() {
	nsenter --all --root --wd --target "${INIT[$1]%%$'\n'*}" \
		env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin "${@:2}"
}
