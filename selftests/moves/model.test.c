// SPDX-License-Identifier: GPL-2.0
/*
 * Drives the program in real time against a model of the rules in docs/draining.md, with timeouts
 * of about a second. The model knows each time only to within an interval, and where that leaves
 * two answers open it takes either, so a slow machine makes the test longer but never wrong.
 * SEED picks another sequence.
 *
 * suite: slow
 */
#include "lib/feeder.h"
#include "lib/harness.h"
#include "lib/model.h"
#include "lib/test_service.h"

enum { SERVICES = 4, HOSTS = 7, FLOWS = 600, FLOWS_PER_CLIENT = 3, FLOOD = 20000, MAX_LAPS = 10 };
enum state { ABSENT, ACTIVE, DRAINED, LEAVING };

/* Every service goes through these phases. */
static const struct phase {
	int end_ms;
	bool changes;
	bool old_flows_end;
} phases[] = {
	{ 6000, .changes = true },
	{ 9500, .changes = false }, /* deadlines pass while old flows go on */
	{ 12000, .changes = true },
	{ 20000, .old_flows_end = true }, /* moves end with no command running */
	{ 24000, .changes = true },
};

struct client {
	struct model_flow model;
	struct flow flow;
	int64_t next_ms;
	uint8_t last_flags;
};

static struct service {
	struct test_service service;
	struct model model;
	unsigned int first_host;
	enum state states[LAST_BACKEND + 1];
	struct client clients[FLOWS];
	struct model_client addresses[FLOWS / FLOWS_PER_CLIENT];
	int64_t next_change_ms;
} services[SERVICES];

static void read_owners(const struct service *service, unsigned int owners[MODEL_SLOTS])
{
	AUTOFREE char *table = ctl_output("table %s | cut -f2", service->service.name);
	char *rest = table;

	for (int slot = 0; slot < MODEL_SLOTS; slot++)
		owners[slot] = ip_of(strsep(&rest, "\n")).byte[15];
}

/* Each address has one UDP flow, and TCP connections. */
static void create_flows(struct service *service)
{
	for (int i = 0; i < FLOWS; i++) {
		struct client *client = &service->clients[i];
		bool udp = i % FLOWS_PER_CLIENT == 0;

		client->flow =
			test_service_get_flow(&service->service, i / FLOWS_PER_CLIENT, 1024 + i);
		client->flow.protocol = udp ? IPPROTO_UDP : IPPROTO_TCP;
		client->model.class = udp ? SLOTLB_CLASS_UDP : SLOTLB_CLASS_TCP;
		client->model.client = &service->addresses[i / FLOWS_PER_CLIENT];
	}
}

static void read_slots(struct service *service)
{
	AUTOFREE char *keys = NULL, *slots = NULL;
	size_t size;
	FILE *stream = open_memstream(&keys, &size);
	char *rest;

	for (const struct client *client = service->clients; client < service->clients + FLOWS;
	     client++)
		fprintf(stream, " '%s'",
			endpoint_text(
				&(struct endpoint){ client->flow.source, client->flow.source_port })
				.s);
	fclose(stream);
	slots = ctl_output("locate %s %s | cut -f2", service->service.name, keys);
	rest = slots;
	for (int i = 0; i < FLOWS; i++)
		service->clients[i].model.slot = strtoul(rest, &rest, 10);
}

static void open_service(struct service *service, int number)
{
	static const char *const modes[SERVICES] = { "l2", "ipip", "gue", "ipip" };
	AUTOFREE char *options = NULL;
	unsigned int owners[MODEL_SLOTS];

	service->model.has_affinity = number == SERVICES - 1;
	options = xasprintf("--forward %s --slots %d --idle-timeout %dms --udp-idle-timeout %dms "
			    "--hash %s --affinity-timeout %dms",
			    modes[number], MODEL_SLOTS, TCP_IDLE_MS, UDP_IDLE_MS,
			    service->model.has_affinity ? "source" : "flow",
			    service->model.has_affinity ? AFFINITY_MS : 0);
	service->service = test_service_add(number, number % 2, "80/tcp 80/udp", options);
	service->first_host = FIRST_BACKEND + number * HOSTS;
	for (unsigned int host = service->first_host; host < service->first_host + 3; host++) {
		test_service_edit(&service->service, "add", host, "");
		service->states[host] = ACTIVE;
	}
	create_flows(service);
	read_slots(service);
	read_owners(service, owners);
	model_start(&service->model, owners);
}

static unsigned int count_serving_hosts(const struct service *service)
{
	unsigned int count = 0;

	for (unsigned int host = FIRST_BACKEND; host <= LAST_BACKEND; host++)
		count += service->states[host] == ACTIVE && host != service->model.down_host;
	return count;
}

/* At most one backend is down at a time. */
static void toggle_failure(struct service *service, unsigned int host)
{
	unsigned int *down_host = &service->model.down_host;

	test_service_set_reachable(&service->service, *down_host ?: host, *down_host);
	*down_host = *down_host ? 0 : host;
}

/* Returns the host if it has gone. Its id is then free for the next backend that is added. */
static unsigned int run_a_command(struct service *service)
{
	unsigned int host = service->first_host + random_below(HOSTS), choice = random_below(6);
	const struct test_service *target = &service->service;
	enum state *state = &service->states[host];

	if (*state != ACTIVE) {
		test_service_edit(target, *state == DRAINED ? "undrain" : "add", host, "");
		*state = ACTIVE;
	} else if (choice == 0 || count_serving_hosts(service) == 1) {
		test_service_edit(target, "weight", host, (char[]){ '1' + random_below(9), '\0' });
	} else if (choice == 1) {
		test_service_edit(target, "drain", host, "");
		*state = DRAINED;
	} else if (choice <= 3) {
		test_service_edit(target, "remove", host, choice == 3 ? "--force" : "");
		*state = choice == 3 ? ABSENT : LEAVING;
	} else {
		toggle_failure(service, host);
	}
	return *state == ABSENT ? host : 0;
}

static void change_service(struct service *service)
{
	struct interval when = { .from = monotonic_ms() };
	unsigned int removed_host = run_a_command(service), owners[MODEL_SLOTS];

	when.to = monotonic_ms();
	read_owners(service, owners);
	model_change(&service->model, owners, removed_host, when);
	for (int i = 0; i < FLOWS; i++)
		model_update_flow(&service->model, &service->clients[i].model, removed_host);
	service->next_change_ms = when.to + random_below(random_below(3) ? 400 : 2400);
}

/* Picks the client's next TCP packet. One without a connection may send a stray. */
static uint8_t next_flags(struct client *client, bool reconnect)
{
	unsigned int dice = random_below(100);

	if (client->last_flags == TH_SYN && dice < 40)
		return TH_SYN;
	if (reconnect || dice < 10 || (!client->last_flags && dice < 70)) {
		client->model.sequence++;
		return TH_SYN;
	}
	if (dice < 20)
		return TH_FIN | TH_ACK;
	return dice < 25 ? TH_RST : TH_ACK;
}

static bool send_next(struct service *service, struct client *client, bool reconnect)
{
	bool udp = client->flow.protocol == IPPROTO_UDP, error = !reconnect && !random_below(20);
	uint8_t flags = udp || error ? TH_ACK : next_flags(client, reconnect);
	unsigned int idle_ms = udp ? UDP_IDLE_MS : TCP_IDLE_MS;
	struct model_packet sent = { .when.from = monotonic_ms() };
	struct packet packet;

	if (error)
		packet_too_big(&packet, &client->flow, &client->flow.source, 8);
	else
		packet_plain(&packet, &client->flow, flags, client->model.sequence, 0);
	sent.type = error ? RELATED : flags == TH_RST ? RESET : flags == TH_SYN ? SYN : DATA;
	sent.host = rig_send(&packet);
	sent.when.to = monotonic_ms();
	if (!error)
		client->last_flags = flags;
	client->next_ms = sent.when.to + random_below(idle_ms * (random_below(8) ? 9 : 40) / 10);
	if (model_packet(&service->model, &client->model, &sent))
		return true;
	printf("# service %s, port %u, %s, flags %#x\n", service->service.name,
	       client->flow.source_port, udp ? "UDP" : "TCP", flags);
	return false;
}

/* A UDP flow ends by falling silent; a TCP client reuses its port at once. */
static bool end_old_flows(struct service *service)
{
	for (int i = 0; i < FLOWS; i++) {
		struct client *client = &service->clients[i];

		client->last_flags = 0;
		if (client->flow.protocol == IPPROTO_UDP)
			client->next_ms = monotonic_ms() + 2 * TCP_IDLE_MS;
		else if (!send_next(service, client, true))
			return false;
	}
	return true;
}

static bool step(struct service *service, const struct phase *phase)
{
	int64_t now = monotonic_ms();

	for (struct client *client = service->clients; client < service->clients + FLOWS; client++)
		if (client->next_ms <= now && !send_next(service, client, false))
			return false;
	if (phase->changes && service->next_change_ms <= now)
		change_service(service);
	return true;
}

FIXTURE(moves){};

FIXTURE_VARIANT(moves)
{
	bool records_full;
};

FIXTURE_VARIANT_ADD(moves, with_room){ false };
FIXTURE_VARIANT_ADD(moves, with_a_full_table){ true };

FIXTURE_SETUP(moves)
{
	random_start(1 + variant->records_full);
	rig_up(ETH_DATA_LEN);
	if (variant->records_full)
		ctl("set --flow-records 1000");
	for (int i = 0; i < SERVICES; i++) {
		open_service(&services[i], i);
		services[i].model.records_full = variant->records_full;
	}
}

FIXTURE_TEARDOWN(moves)
{
}

/* @floods, if given, keep the table of records full while there are changes. */
static bool run_phases(struct feeder *const floods[2])
{
	int64_t start = monotonic_ms(), flood_at = start;

	for (const struct phase *phase = phases; phase < phases + ARRAY_SIZE(phases); phase++) {
		for (int i = 0; i < SERVICES && phase->old_flows_end; i++)
			if (!end_old_flows(&services[i]))
				return false;
		while (monotonic_ms() < start + phase->end_ms) {
			for (int i = 0; i < SERVICES; i++)
				if (!step(&services[i], phase))
					return false;
			if (floods && phase->changes && monotonic_ms() >= flood_at) {
				feeder_flood(floods[random_below(2)], FLOOD);
				flood_at = monotonic_ms() + random_below(UDP_IDLE_MS);
			}
			usleep(5000);
		}
	}
	return true;
}

static bool has_covered_every_rule(bool records_full)
{
	const struct model_coverage *coverage = &model_coverage;

	if (coverage->live_flows <= 1000 || coverage->down_bases <= 10)
		return false;
	if (records_full)
		return rig_counter("move_paused") && rig_counter("move_extended") &&
		       rig_counter("base_abandoned");
	return coverage->bases > 10 && coverage->recorded_syns && coverage->unrecorded_syns &&
	       coverage->affinity > 10 && coverage->udp_deadlines > 10;
}

/* A busy machine gets less done in a lap, and so takes more of them. */
TEST_F_TIMEOUT(moves, follow_the_model, 400)
{
	struct traffic acks = { .kind = "plain", .flows = 16000000, .services = 1 };
	struct traffic syns = { .kind = "syn", .flows = 16000000, .services = 1 };
	struct feeder *floods[] = { feeder_open(rig_program(), &acks),
				    feeder_open(rig_program(), &syns) };

	for (int lap = 0; lap < MAX_LAPS && !has_covered_every_rule(variant->records_full); lap++)
		ASSERT_TRUE(run_phases(variant->records_full ? floods : NULL));
	for (size_t i = 0; i < ARRAY_SIZE(floods); i++)
		feeder_close(floods[i]);
	model_print_coverage();
	EXPECT_TRUE(has_covered_every_rule(variant->records_full));
	EXPECT_EQ(variant->records_full, rig_counter("move_paused") > 0);
}

TEST_HARNESS_MAIN
