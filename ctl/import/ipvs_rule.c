// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include "import/ipvs.h"

#define SPACE " \t\r"

enum argument { NONE, REQUIRED, OPTIONAL_NUMBER };

static const struct {
	const char *brief, *full;
	enum argument argument;
} options[IPVS_FIELDS] = {
	[IPVS_ADD_SERVICE] = { "-A", "--add-service", NONE },
	[IPVS_ADD_SERVER] = { "-a", "--add-server", NONE },
	[IPVS_TCP] = { "-t", "--tcp-service", REQUIRED },
	[IPVS_UDP] = { "-u", "--udp-service", REQUIRED },
	[IPVS_SCTP] = { "", "--sctp-service", REQUIRED },
	[IPVS_MARK] = { "-f", "--fwmark-service", REQUIRED },
	[IPVS_MARK_IPV6] = { "-6", "--ipv6", NONE },
	[IPVS_SCHEDULER] = { "-s", "--scheduler", REQUIRED },
	[IPVS_SCHEDULER_FLAGS] = { "-b", "--sched-flags", REQUIRED },
	[IPVS_PERSISTENT] = { "-p", "--persistent", OPTIONAL_NUMBER },
	[IPVS_NETMASK] = { "-M", "--netmask", REQUIRED },
	[IPVS_ENGINE] = { "", "--pe", REQUIRED },
	[IPVS_ONE_PACKET] = { "-o", "--ops", NONE },
	[IPVS_SERVER] = { "-r", "--real-server", REQUIRED },
	[IPVS_GATEWAY] = { "-g", "--gatewaying", NONE },
	[IPVS_TUNNEL] = { "-i", "--ipip", NONE },
	[IPVS_NAT] = { "-m", "--masquerading", NONE },
	[IPVS_WEIGHT] = { "-w", "--weight", REQUIRED },
	[IPVS_UPPER] = { "-x", "--u-threshold", REQUIRED },
	[IPVS_LOWER] = { "-y", "--l-threshold", REQUIRED },
	[IPVS_TUNNEL_TYPE] = { "", "--tun-type", REQUIRED },
	[IPVS_TUNNEL_PORT] = { "", "--tun-port", REQUIRED },
	[IPVS_NO_CHECKSUM] = { "", "--tun-nocsum", NONE },
	[IPVS_CHECKSUM] = { "", "--tun-csum", NONE },
	[IPVS_REMOTE_CHECKSUM] = { "", "--tun-remcsum", NONE },
};

static char *next_word(char **rest)
{
	char *word;

	while ((word = strsep(rest, SPACE)) && !*word)
		;
	return word;
}

static int read_option(const char *word, char **rest, struct ipvs_rule *rule)
{
	bool number_follows = *rest && isdigit((unsigned char)(*rest)[strspn(*rest, SPACE)]);

	for (int field = 0; field < IPVS_FIELDS; field++) {
		enum argument argument = options[field].argument;

		if (strcmp(word, options[field].brief) != 0 &&
		    strcmp(word, options[field].full) != 0)
			continue;
		rule->fields[field] =
			argument == REQUIRED || (argument && number_follows) ? next_word(rest) : "";
		return rule->fields[field] ? 0 : fail("'%s' lacks its value", word);
	}
	return fail("'%.80s' is nothing that `ipvsadm-save -n` prints", word);
}

int ipvs_parse_rule(char *line, struct ipvs_rule *rule)
{
	const char *const *fields = rule->fields;
	char *word;

	*rule = (struct ipvs_rule){};
	line[strcspn(line, "#")] = '\0';
	word = next_word(&line);
	if (!word)
		return 0;
	for (word = strcmp(word, "ipvsadm") != 0 ? word : next_word(&line); word;
	     word = next_word(&line))
		if (read_option(word, &line, rule))
			return -1;
	if (!fields[IPVS_ADD_SERVICE] == !fields[IPVS_ADD_SERVER])
		return fail("a rule has either -A or -a");
	if (!!fields[IPVS_TCP] + !!fields[IPVS_UDP] + !!fields[IPVS_SCTP] + !!fields[IPVS_MARK] !=
	    1)
		return fail("a rule names one service, with -t, -u, --sctp-service or -f");
	if (fields[IPVS_ADD_SERVER] && !fields[IPVS_SERVER])
		return fail("-a needs a real server, with -r");
	return 1;
}
