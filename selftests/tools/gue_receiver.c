// SPDX-License-Identifier: GPL-2.0
/*
 * gue_receiver DEVICE: decapsulates GUE over IPv4 into the existing TUN device DEVICE, for a kernel
 * without `ip fou`. Like `ip fou`, it ignores the hop list.
 */
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/if_tun.h>
#include "gue.h"

enum { RECEIVE_BUFFER_SIZE = 1 << 22, MAX_DATAGRAM_SIZE = 1 << 16 };

static int open_tun(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TUN | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		err(1, "attach to the TUN device %s", name);
	return fd;
}

static int open_listener(void)
{
	struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(SLOTLB_GUE_PORT) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ RECEIVE_BUFFER_SIZE },
		       sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&any, sizeof(any)))
		err(1, "open UDP port %d", SLOTLB_GUE_PORT);
	return fd;
}

int main(int argc, char **argv)
{
	static unsigned char datagram[MAX_DATAGRAM_SIZE];
	int tun, listener;
	ssize_t length;

	if (argc != 2)
		errx(2, "usage: gue_receiver DEVICE");
	tun = open_tun(argv[1]);
	listener = open_listener();
	while ((length = recv(listener, datagram, sizeof(datagram), 0)) >= 0) {
		ssize_t header_size = 4 * (datagram[0] + 1L);

		if (length <= header_size)
			errx(1, "a datagram of %zd bytes has a header of %zd", length, header_size);
		if (write(tun, datagram + header_size, length - header_size) < 0)
			err(1, "write to %s", argv[1]);
	}
	err(1, "receive");
}
