# SPDX-License-Identifier: GPL-2.0
# The same as clean.yaml, in every other way of saying it.
---
x-common: &common
  idle-timeout: 10000ms   # a comment
  forward: l2
  backends: &pool
  - {weight: "2", name: 'web-1', address: 192.0.2.11}
  - 192.0.2.12
services:
- <<: *common
  name: web
  forward: GUE
  listen: ["198.51.100.1:80/TCP"]
  slots: "4096"
  seed: 0x3039
  gue-port: '6080'
  source: 203.0.113.9/24
  drain-timeout: 90 m
- name: dns
  listen: 198.51.100.1:53/UDP, [2001:DB8:100:0::1]:53/udp
  hash: Source
  idle-timeout: 10
  drain-timeout: 5m
  slots: ~
  seed:
  backends: *pool
flow-records: "2000000"
...
