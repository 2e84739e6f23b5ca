// SPDX-License-Identifier: GPL-2.0
#include "kernel/progress.h"

void progress_add(struct drain_progress *sum, const struct drain_progress *part)
{
	sum->flows += part->flows;
	sum->packets += part->packets;
	sum->left_ms = MAX(sum->left_ms, part->left_ms);
	sum->age_ms = MAX(sum->age_ms, part->age_ms);
	sum->busy += part->busy;
	sum->active += part->active;
}

struct drain_progress progress_of(const struct survey *survey, uint32_t id)
{
	const struct backend_survey *backend = &survey->backends[id];
	bool busy = backend->state == BACKEND_DRAINING || backend->state == BACKEND_REMOVING;

	return (struct drain_progress){
		.flows = backend->flows,
		.packets = backend->traffic.packets,
		.left_ms = busy ? ticks_left_ms(backend->busy_until, survey->now) : 0,
		.busy = busy,
		.active = !busy && backend->state != BACKEND_DRAINED &&
			  backend->state != BACKEND_ABSENT,
	};
}
