// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <net/if.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mount.h>
#include "rig.h"

/* In a mount namespace of our own, a file system that goes away with the process. */
#define SCRATCH "/run"

static unsigned int own_mtu;
static int program;

char *shell(const char *format, ...)
{
	AUTOFREE char *command = NULL;
	char *output = NULL;
	va_list arguments;
	size_t size = 0;
	FILE *pipe;

	va_start(arguments, format);
	if (vasprintf(&command, format, arguments) < 0)
		err(1, "format a command");
	va_end(arguments);
	pipe = popen(command, "r");
	if (!pipe)
		err(1, "start '%s'", command);
	if (getdelim(&output, &size, '\0', pipe) < 0) {
		free(output);
		output = xstrdup("");
	}
	if (pclose(pipe))
		errx(1, "'%s' failed", command);
	return output;
}

struct slotlb_ip rig_address(enum network network, unsigned int host, bool ipv6)
{
	uint8_t ipv6_bytes[16] = { 0x20, 0x01, 0x0d, 0xb8, 0, network, [15] = host };
	uint8_t ipv4_bytes[4] = { 198, 18, network, host };

	return ipv6 ? ip_from_bytes(AF_INET6, ipv6_bytes) : ip_from_bytes(AF_INET, ipv4_bytes);
}

static struct mac mac_of(enum network network, unsigned int host)
{
	/* A VLAN device has its parent's address. */
	if (host == DIRECTOR && network != NETWORK_SECOND)
		network = NETWORK_OWN;
	return (struct mac){ { 2, 0, 0, 0, network, host } };
}

struct link_fields rig_link_to(enum network network, unsigned int host)
{
	struct link_fields link = { .source = mac_of(network, DIRECTOR),
				    .destination = mac_of(network, host) };

	if (network == NETWORK_VLAN)
		link.tags[0] = (struct tag){ ETH_P_8021Q, 30 };
	if (network == NETWORK_QINQ) {
		link.tags[0] = (struct tag){ ETH_P_8021AD, 40 };
		link.tags[1] = (struct tag){ ETH_P_8021Q, 50 };
	}
	return link;
}

struct link_fields rig_link_in(void)
{
	return (struct link_fields){ .source = mac_of(NETWORK_OWN, ROUTER),
				     .destination = mac_of(NETWORK_OWN, DIRECTOR) };
}

unsigned int rig_host_of(const struct packet *frame)
{
	return frame->data[ETH_ALEN - 1];
}

unsigned int rig_mtu(enum network network)
{
	return network == NETWORK_SECOND ? ETH_DATA_LEN : own_mtu;
}

static void add_network(enum network network, const char *device)
{
	FILE *ip = popen("ip -batch -", "w");

	if (!ip)
		err(1, "start ip");
	fprintf(ip, "link set %s up\n", device);
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct slotlb_ip address = rig_address(network, DIRECTOR, ipv6);

		fprintf(ip, "address add %s/%s dev %s\n", ip_text(&address).s,
			ipv6 ? "64 nodad" : "24", device);
		for (int host = FIRST_BACKEND; host <= LAST_BACKEND; host++) {
			address = rig_address(network, host, ipv6);
			fprintf(ip, "neighbour add %s dev %s lladdr 02:00:00:00:%02x:%02x\n",
				ip_text(&address).s, device, network, host);
		}
	}
	if (pclose(ip))
		errx(1, "cannot set up %s", device);
}

static void add_veth(enum network network, const char *device)
{
	free(shell("ip link add %s address 02:00:00:00:%02x:01 mtu %u type veth "
		   "peer name wire%u mtu %u && ip link set wire%u up && ethtool -K wire%u gro on",
		   device, network, rig_mtu(network), network, rig_mtu(network), network, network));
	add_network(network, device);
}

void rig_add_vlans(void)
{
	free(shell("ip link add link eth0 name vlan30 type vlan id 30 &&"
		   "ip link add link eth0 name vlan40 up type vlan protocol 802.1ad id 40 &&"
		   "ip link add link vlan40 name vlan50 type vlan id 50"));
	add_network(NETWORK_VLAN, "vlan30");
	add_network(NETWORK_QINQ, "vlan50");
}

static void isolate(void)
{
	if (unshare(CLONE_NEWNET | CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) ||
	    mount("sysfs", "/sys", "sysfs", 0, NULL) || mount("tmpfs", SCRATCH, "tmpfs", 0, NULL))
		err(1, "make private namespaces");
	setenv("SLOTLB_STATE_DIR", SCRATCH "/state", 1);
}

void rig_up(unsigned int mtu)
{
	uint32_t id;

	own_mtu = mtu;
	isolate();
	free(shell("ip link set lo up"));
	add_veth(NETWORK_OWN, "eth0");
	add_veth(NETWORK_SECOND, "eth1");
	ctl("load");
	if (bpf_xdp_query_id(if_nametoindex("eth0"), 0, &id))
		err(1, "find the program");
	program = bpf_prog_get_fd_by_id(id);
	if (program < 0)
		err(1, "open the program");
}

void ctl_apply(json_t *services, const char *options)
{
	json_auto_t *file = json_pack("{so}", "services", services);

	if (json_dump_file(file, SCRATCH "/services.json", 0))
		err(1, "write the services");
	ctl("apply %s " SCRATCH "/services.json", options);
}

json_t *ctl_show(const char *service)
{
	AUTOFREE char *text = ctl_output("--json show %s", service);
	json_t *shown = json_loads(text, 0, NULL);

	if (!shown)
		errx(1, "show printed no JSON: %s", text);
	return shown;
}

uint64_t shown_counter(const json_t *shown, const char *name)
{
	const json_t *counter = json_object_get(json_object_get(shown, "drops"), name) ?:
					json_object_get(json_object_get(shown, "events"), name);

	if (!json_is_integer(counter))
		errx(1, "show has no counter '%s'", name);
	return json_integer_value(counter);
}

uint64_t rig_counter(const char *name)
{
	json_auto_t *shown = ctl_show("");

	return shown_counter(shown, name);
}

int rig_program(void)
{
	return program;
}

enum xdp_action rig_run(const struct packet *frame, struct packet *output)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame->data, .data_size_in = frame->length,
		    .data_out = output->data, .data_size_out = sizeof(output->data));

	if (bpf_prog_test_run_opts(program, &run))
		err(1, "run a frame of %zu bytes", frame->length);
	output->length = run.data_size_out;
	return run.retval;
}

unsigned int rig_send(const struct packet *packet)
{
	struct link_fields link = rig_link_in();
	struct packet frame, output;

	packet_fill(&frame, 0);
	packet_push(&frame, packet->data, packet->length);
	push_link(&frame, &link);
	return rig_run(&frame, &output) == XDP_TX ? rig_host_of(&output) : 0;
}
