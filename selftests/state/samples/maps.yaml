# SPDX-License-Identifier: GPL-2.0
services:
  - name: moving
    placement: slots
    slots: 16
    backends:
      - {address: "a:1", slots: 0-7, zone: east, replicas: ["r:1", "r:2"], primary: "r:1"}
      - {address: "[2001:db8::1]:1", slots: 8-15}
    migration:
      committed: 4
      marked: 12
      target: {name: moving, placement: modulo, slots: 16, backends: ["a:1", c]}
  - {name: ranges, placement: range, backends: [a, {address: b, start: [g, t]}]}
  - {name: search, hash: solr, hash-ranges: [80000000-ffff, 10000-7fffffff], backends: [a, b]}
  - {name: cache, hash: ketama, check: "tcp://:1", backends: [a, {address: "b:2", weight: 2}]}
