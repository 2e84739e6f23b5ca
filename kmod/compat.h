/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that differs between the kernels that we support. Kbuild includes it first. */
#ifndef SLOTLB_COMPAT_H
#define SLOTLB_COMPAT_H

/* Renamed in 6.15 and in some release of 6.12. This gives the field one name in all of them. */
#define netns_local netns_immutable

#include <linux/netdevice.h>
#include <linux/version.h>
#include <net/inet6_hashtables.h>
#include <net/tcp.h>
#include <net/udp_tunnel.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "slotlb needs Linux 6.1 or later"
#endif

#if !IS_ENABLED(CONFIG_IPV6) || !IS_ENABLED(CONFIG_NF_CONNTRACK) || !defined(CONFIG_SYN_COOKIES)
#error "slotlb needs CONFIG_IPV6, CONFIG_NF_CONNTRACK and CONFIG_SYN_COOKIES"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 8, 0)
#define __cookie_v4_check(iph, th) __cookie_v4_check(iph, th, ntohl((th)->ack_seq) - 1)
#define __cookie_v6_check(iph, th) __cookie_v6_check(iph, th, ntohl((th)->ack_seq) - 1)
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0)
/* These gained flags for the skb's control block. */
#define udp_tunnel_xmit_skb(...) udp_tunnel_xmit_skb(__VA_ARGS__, 0)
#define udp_tunnel6_xmit_skb(...) udp_tunnel6_xmit_skb(__VA_ARGS__, 0)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define WITH_TABLE(lookup, net, ...) lookup(net, (net)->ipv4.tcp_death_row.hashinfo, __VA_ARGS__)
#define __inet_lookup_established(...) WITH_TABLE(__inet_lookup_established, __VA_ARGS__)
#define __inet6_lookup_established(...) WITH_TABLE(__inet6_lookup_established, __VA_ARGS__)
#define __inet_lookup_listener(...) WITH_TABLE(__inet_lookup_listener, __VA_ARGS__)
#define inet6_lookup_listener(...) WITH_TABLE(inet6_lookup_listener, __VA_ARGS__)
#endif

/* The UDP tunnel helpers used to take a struct socket, and now take its struct sock. */
#define TUNNELS_TAKE_SOCK __same_type(udp_tunnel_sock_release, void(struct sock *))
#define slotlb_tunnel_socket(socket) __builtin_choose_expr(TUNNELS_TAKE_SOCK, (socket)->sk, socket)

static inline void slotlb_pin_to_netns(struct net_device *dev)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
	dev->features |= NETIF_F_NETNS_LOCAL;
#else
	dev->netns_immutable = true;
#endif
}

#endif
