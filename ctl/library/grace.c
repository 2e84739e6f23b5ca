// SPDX-License-Identifier: LGPL-2.1
#include <unistd.h>
#include "library/grace.h"

#define NAP_US 50

/*
 * A reader can stall between reading the phase and counting itself, so an old reader may be in
 * either counter and both must be seen at zero. The flips only keep new readers away from the one
 * being watched, so that it does drain.
 */
void grace_wait(struct grace *grace)
{
	for (int flip = 0; flip < 2; flip++) {
		unsigned int phase = atomic_fetch_xor(&grace->phase, 1);

		for (int stripe = 0; stripe < GRACE_STRIPES; stripe++)
			while (atomic_load(&grace->stripes[stripe].readers[phase]))
				usleep(NAP_US);
	}
}
