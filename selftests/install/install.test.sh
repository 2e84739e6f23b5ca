#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# suite: slow online timeout=900
# slotlb is built from a clone, as packages and by `make install`, and the clone is deleted.
source "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/install/container.sh
source "$(dirname "$0")/container.sh"

# quietly COMMAND...: shows the end of its output only if it fails.
quietly() {
	"$@" >"$TMP/log" 2>&1 || { tail -30 "$TMP/log" && false; }
}

suite_setup() {
	local tree=$TMP/clone

	DEBS=$TMP/debs STAGED=$TMP/staged
	clone "$tree"
	quietly make -C "$tree" deb
	mv "$tree/build/deb" "$DEBS"
	# The packages have shown that it builds with optimisation, which takes most of the time.
	make -sC "$tree" -j"$(nproc)" CFLAGS=-O0 install DESTDIR="$STAGED" >/dev/null
	rm -rf "$tree"
	dpkg-deb --raw-extract "$DEBS"/slotlb_*.deb "$TMP/next"
	sed -i 's/^Version: .*/&+next/' "$TMP/next/DEBIAN/control"
	dpkg-deb -Znone --build "$TMP/next" "$DEBS/next.deb" >/dev/null
}

install_packages() {
	quietly dpkg --install "$@"
}

test_packages_have_no_lintian_errors() {
	lintian --fail-on error "$DEBS"/*.changes 2>&1 | sed '/root privileges/d'
}

test_the_package_has_all_that_goes_with_the_tool() {
	local file

	dpkg-deb --contents "$DEBS"/slotlb_*.deb >"$TMP/files"
	for file in slotlb@.service slotlb-backend.service man1/slotctl.1.gz completions/slotctl \
		vendor-completions/_slotctl docs/fleet.md examples/bird-director.conf; do
		grep -q "/$file$" "$TMP/files" || fail "the package lacks $file"
	done
}

test_make_install_balances() {
	expect_eq "$(cd "$STAGED" && echo ./*/*)" ./usr/local
	scratch_system
	cp -R "$STAGED/usr/local" /usr
	ldconfig
	use_installed /usr/local/bin/slotctl
	expect_balancing
	expect_library /usr/local/lib
	expect_match "$(man slotctl)" "backend teardown"
}

test_packages_balance_through_an_upgrade() {
	local program

	scratch_system
	install_packages "$DEBS"/{slotlb,libslotlb0,libslotlb-dev}_*.deb
	use_installed /usr/bin/slotctl
	expect_balancing
	expect_library /lib/
	dpkg --listfiles slotlb | grep "\.service$" | xargs systemd-analyze verify --man=false

	program=$(program_id)
	install_packages "$DEBS/next.deb"
	expect_match "$(dpkg-query -W slotlb)" '\+next$'
	expect_eq "$(program_id)" "$program"
	expect_held 40

	# The new version's program takes over the old one's tables.
	ctl load
	expect_held 40
	web drain 1
	expect_held 40
}

# apt_install HOST PACKAGE
apt_install() {
	cp "$2" "$TMP/$1/root/var/tmp/slotlb.deb"
	quietly inside "$1" apt-get install -y /var/tmp/slotlb.deb
}

# configure_unit CHECK
configure_unit() {
	inside director install -D /dev/stdin /etc/slotlb/eth0.yaml <<-EOF
		services:
		  - {name: web, listen: "$VIP4:80/tcp", check: $1, backends: [192.0.2.11, 192.0.2.12]}
	EOF
}

# unit_has PROPERTY VALUE
unit_has() {
	[[ $(inside director systemctl show -P "$1" slotlb@eth0) == "$2" ]]
}

unit_logged() {
	[[ $(inside director journalctl -u slotlb@eth0) == *"$1"* ]]
}

unit_shows() {
	[[ $(inside director slotctl show) =~ $1 ]]
}

test_the_controllers_unit_runs_under_systemd() {
	local pid

	lab_up 2
	lab_serve b1 b2
	boot director
	apt_install director "$DEBS"/slotlb_*.deb
	configure_unit tcp
	echo 'OPTIONS="--metrics 127.0.0.1:9180 /etc/slotlb/eth0.yaml"' |
		inside director tee /etc/default/slotlb-eth0 >/dev/null
	inside director systemctl --quiet enable --now slotlb@eth0
	wait_for 10 unit_shows '192.0.2.11 +up .*192.0.2.12 +up '
	expect_match "$(on director curl -s 127.0.0.1:9180/metrics)" 'slotlb_.*service="web"'
	holder_start
	hold open chatty 40 "$VIP4"

	configure_unit '{kind: exec, interval: 100ms, command: [test, "{backend}", =, 192.0.2.11]}'
	inside director systemctl reload slotlb@eth0
	wait_for 10 unit_logged "192.0.2.12 is down"
	wait_for 10 unit_shows '192.0.2.11 +up +1 +65536'
	unit_has NRestarts 0

	inside director systemctl kill --signal KILL slotlb@eth0
	wait_for 10 unit_has NRestarts 1
	wait_for 10 unit_has ActiveState active
	pid=$(inside director systemctl show -P MainPID slotlb@eth0)
	apt_install director "$DEBS/next.deb"
	not unit_has MainPID "$pid"
	unit_has ActiveState active
	inside director systemctl stop slotlb@eth0
	unit_has Result success
	expect_held 40
}

test_the_backends_unit_runs_under_systemd() {
	lab_up 0
	lab_host b1 11
	lab_serve b1
	boot b1
	apt_install b1 "$DEBS"/slotlb_*.deb
	echo "SETUP=$VIP4 $VIP6" | inside b1 tee /etc/default/slotlb-backend >/dev/null
	inside b1 systemctl --quiet enable --now slotlb-backend
	web_up 1
	hold open chatty 10 "$VIP4"
	inside b1 systemctl reload slotlb-backend
	apt_install b1 "$DEBS/next.deb"
	expect_held 10
	inside b1 systemctl stop slotlb-backend
	expect_eq "$(ip_on b1 address show to "$VIP4")" ""
	expect_eq "$(on b1 sysctl -n net.ipv4.conf.all.arp_ignore)" 0
}

# The headers of a kernel that DKMS can build for. Its name is left in $RELEASE.
scratch_kernel() {
	local kernel

	kernel=$("$ROOT/scripts/fetch-kernel" 6.1)
	RELEASE=${kernel##*/}
	scratch_system
	mkdir -p "/lib/modules/$RELEASE"
	ln -sfT "$kernel/build" "/lib/modules/$RELEASE/build"
}

expect_module() {
	expect_match "$(dkms status slotlb -k "$RELEASE")" ": installed"
	expect_eq "$(modprobe -S "$RELEASE" --resolve-alias net-pf-16-proto-16-family-slotlb)" slotlb
}

test_dkms_builds_the_module_from_the_package() {
	scratch_kernel
	install_packages "$DEBS"/slotlb-dkms_*.deb
	expect_module
	dpkg --remove slotlb-dkms >/dev/null
	expect_eq "$(find "/lib/modules/$RELEASE/" -name 'slotlb.ko*')" ""
}

test_dkms_builds_the_module_as_the_manual_says() {
	local command

	scratch_kernel
	make -sC "$ROOT" install-dkms
	read -ra command < <(grep -o 'dkms install .*' "$ROOT/docs/installing.md")
	quietly "${command[@]}" -k "$RELEASE"
	expect_module
}

run_cases "$@"
