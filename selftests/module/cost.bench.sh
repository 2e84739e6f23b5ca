#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module's cost per packet beside stock fou's. An emulator's timings say little about a real
# machine, so the guest's clock is made to advance by one nanosecond for each instruction.
set -euo pipefail

cd "$(dirname "$0")/../.."
echo "Instructions per packet, from write() on a TUN device through TCP; median of 9 rounds"
for series in 6.1 6.12; do
	VMTEST_ICOUNT=1 VMTEST_KERNEL_ARGS='' scripts/vmtest $series -- guecost
done
