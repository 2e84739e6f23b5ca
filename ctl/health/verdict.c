// SPDX-License-Identifier: GPL-2.0
#include "health/verdict.h"

/*
 * A deployment and its rollback make two falls, so the third is the first to be held against a
 * backend. Times are in intervals, so that they scale with the check.
 */
enum { FREE_FALLS = 2, FIRST_HOLD = 5, STEADY = 30, MAX_FALLS = 32 };
enum { RAMP_STEPS = RAMP_FULL / RAMP_STEP - 1 };

struct verdict verdict_resume(struct health health, int64_t slow_start_ms, int64_t now)
{
	int64_t steps = health.ramp / RAMP_STEP - 1;

	return (struct verdict){ health,
				 .rose_ms = now - DIV_ROUND_UP(steps * slow_start_ms, RAMP_STEPS) };
}

int64_t verdict_hold_ms(const struct verdict *verdict, const struct check *check)
{
	if (verdict->falls <= FREE_FALLS)
		return 0;
	return MIN(FIRST_HOLD * check->interval_ms << (verdict->falls - FREE_FALLS - 1),
		   check->hold_down_ms);
}

static void fall(struct verdict *verdict, const struct check *check, int64_t now)
{
	if (now - verdict->rose_ms > STEADY * check->interval_ms + verdict_hold_ms(verdict, check))
		verdict->falls = 0;
	if (verdict->health.state == HEALTH_UP)
		verdict->falls = MIN(verdict->falls + 1, MAX_FALLS);
	verdict->health = (struct health){ HEALTH_DOWN, RAMP_FULL };
}

static uint32_t passes_needed(const struct verdict *verdict, const struct check *check)
{
	if (verdict->health.state == HEALTH_PENDING)
		return 1;
	return check->rise + verdict_hold_ms(verdict, check) / check->interval_ms;
}

bool verdict_judge(struct verdict *verdict, const struct check_settings *settings, uint32_t passes,
		   uint32_t failures, int64_t now)
{
	bool was_down = verdict->health.state == HEALTH_DOWN;

	if (!was_down && failures >= settings->check->fall) {
		fall(verdict, settings->check, now);
		return true;
	}
	if (verdict->health.state == HEALTH_UP || passes < passes_needed(verdict, settings->check))
		return false;
	verdict->health.state = HEALTH_UP;
	verdict->health.ramp =
		(was_down || verdict->was_away) && settings->slow_start_ms ? RAMP_STEP : RAMP_FULL;
	verdict->rose_ms = now;
	return true;
}

bool verdict_doubt(struct verdict *verdict)
{
	if (verdict->health.state != HEALTH_UP)
		return false;
	verdict->health = (struct health){ HEALTH_PENDING, RAMP_FULL };
	verdict->was_away = true;
	return true;
}

bool verdict_ramp(struct verdict *verdict, int64_t slow_start_ms, int64_t now)
{
	int64_t steps =
		slow_start_ms ? (now - verdict->rose_ms) * RAMP_STEPS / slow_start_ms : RAMP_STEPS;
	uint8_t ramp = RAMP_STEP * (1 + MIN(steps, RAMP_STEPS));

	if (ramp <= verdict->health.ramp)
		return false;
	verdict->health.ramp = ramp;
	return true;
}
