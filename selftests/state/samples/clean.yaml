# SPDX-License-Identifier: GPL-2.0
flow-records: 2000000
services:
  - name: dns
    listen:
      - 198.51.100.1:53/udp
      - "[2001:db8:100::1]:53/udp"
    hash: source
    idle-timeout: 10s
    backends:
      - address: 192.0.2.11
        name: web-1
        weight: 2
      - address: 192.0.2.12
  - name: web
    listen: 198.51.100.1:80/tcp
    forward: gue
    slots: 4096
    seed: 12345
    gue-port: 6080
    source: 203.0.113.0/24
    idle-timeout: 10s
    drain-timeout: 1h30m
    backends:
      - address: 192.0.2.11
        name: web-1
        weight: 2
      - address: 192.0.2.12
