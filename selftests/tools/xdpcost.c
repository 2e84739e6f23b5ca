// SPDX-License-Identifier: GPL-2.0
/* Nanoseconds per packet of XDP programs, side by side on one core. See docs/testing.md. */
#include <bpf/bpf.h>
#include <err.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include "lib/katran.h"
#include "lib/live.h"

enum { ROUNDS = 75, SAMPLES = 512, MAX_SUBJECTS = 16 };

static const char usage[] =
	"usage: xdpcost [-6] [-u] [-k KIND] [-f FLOWS] [-s SERVICES] [-b KATRAN_BACKENDS]\n"
	"               [-p PACKETS_A_ROUND] [-w WARM_UP_SECONDS] [-l VETH -L PEER] SUBJECT...\n"
	"A subject is a program's ID, ID:KIND, 'bounce', 'default=OBJECT' or 'stateless=OBJECT' (Katran).\n"
	"With -l, real frames go from VETH to the subject on PEER and back.";

struct subject {
	const char *name;
	int program;
	struct feeder *feeder;
	double ns[ROUNDS];
};

static struct traffic traffic = { .kind = "plain", .flows = 1000, .services = 1 };
static unsigned int backends = 100, packets = 100000;
static double warm_up = 0.2;
static int veth_ifindex, peer_ifindex;

static int open_program(const char *name)
{
	const char *path = strchr(name, '=');
	int fd;

	if (!strcmp(name, "bounce"))
		return -1;
	if (path)
		return katran_load(path + 1, name[0] == 's', &traffic, backends);
	fd = bpf_prog_get_fd_by_id(strtoul(name, NULL, 10));
	if (fd < 0)
		err(1, "open program '%s'", name);
	return fd;
}

static double run(struct subject *subject)
{
	if (peer_ifindex)
		return live_run(subject->feeder, subject->program, veth_ifindex, peer_ifindex,
				packets);
	return feeder_run(subject->feeder, packets);
}

static void prepare(struct subject *subject, const char *name, double seconds)
{
	const char *kind = strchr(name, '=') ? NULL : strchr(name, ':');
	struct traffic own = traffic;
	int64_t end;

	if (kind)
		own.kind = kind + 1;
	subject->name = name;
	subject->program = open_program(name);
	subject->feeder = feeder_open(peer_ifindex ? -1 : subject->program, &own);
	for (end = monotonic_ms() + seconds * 1000; monotonic_ms() < end;)
		run(subject);
}

/* Distinct pairs of next hop and outer destination: proof that it balances. */
static int count_destinations(struct subject *subject)
{
	uint8_t seen[SAMPLES][ETH_ALEN + 16];
	int count = 0;

	for (int i = 0; i < SAMPLES; i++) {
		const uint8_t *frame = feeder_output(subject->feeder)->data;
		int match = 0;
		bool ipv6;

		feeder_run(subject->feeder, 1);
		ipv6 = frame[ETH_HLEN] >> 4 == 6;
		memset(seen[count], 0, sizeof(seen[count]));
		memcpy(seen[count], frame, ETH_ALEN);
		memcpy(seen[count] + ETH_ALEN, frame + ETH_HLEN + (ipv6 ? 24 : 16), ipv6 ? 16 : 4);
		while (memcmp(seen[match], seen[count], sizeof(seen[0])))
			match++;
		count += match == count;
	}
	return count;
}

static int by_value(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* Of the rounds, each less the same round of @baseline if there is one: noise comes in bursts. */
static double median(const struct subject *subject, const struct subject *baseline)
{
	double ns[ROUNDS];

	for (int round = 0; round < ROUNDS; round++)
		ns[round] = subject->ns[round] - (baseline ? baseline->ns[round] : 0);
	qsort(ns, ROUNDS, sizeof(*ns), by_value);
	return ns[ROUNDS / 2];
}

static int device_index(const char *name)
{
	int ifindex = if_nametoindex(name);

	if (!ifindex)
		err(2, "device '%s'", name);
	return ifindex;
}

static void parse_options(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "6uk:f:s:b:p:w:l:L:")) != -1) {
		if (option == '6')
			traffic.ipv6 = true;
		else if (option == 'u')
			traffic.udp = true;
		else if (option == 'k')
			traffic.kind = optarg;
		else if (option == 'f')
			traffic.flows = strtoul(optarg, NULL, 10);
		else if (option == 's')
			traffic.services = strtoul(optarg, NULL, 10);
		else if (option == 'b')
			backends = strtoul(optarg, NULL, 10);
		else if (option == 'p')
			packets = strtoul(optarg, NULL, 10);
		else if (option == 'w')
			warm_up = strtod(optarg, NULL);
		else if (option == 'l')
			veth_ifindex = device_index(optarg);
		else if (option == 'L')
			peer_ifindex = device_index(optarg);
		else
			errx(2, "%s", usage);
	}
	if (optind == argc || argc - optind > MAX_SUBJECTS || !backends || !packets ||
	    !veth_ifindex != !peer_ifindex)
		errx(2, "%s", usage);
}

/* The clock runs on while another task has the core. */
static void claim_core(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) || setpriority(PRIO_PROCESS, 0, PRIO_MIN))
		err(1, "claim a core");
}

int main(int argc, char **argv)
{
	struct subject subjects[1 + MAX_SUBJECTS];
	int count = 1;

	parse_options(argc, argv);
	claim_core();
	prepare(&subjects[0], "bounce", 0);
	for (char **name = argv + optind; *name; name++)
		prepare(&subjects[count++], *name, warm_up);
	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < count; i++)
			subjects[i].ns[round] = run(&subjects[i]);

	printf("program\tns_own\tns_with_feeder\tdestinations\n");
	for (struct subject *subject = subjects + 1; subject < subjects + count; subject++)
		printf("%s\t%.1f\t%.1f\t%d\n", subject->name, median(subject, subjects),
		       median(subject, NULL), peer_ifindex ? 0 : count_destinations(subject));
	for (int i = 0; i < count; i++)
		feeder_close(subjects[i].feeder);
	return 0;
}
