# SPDX-License-Identifier: GPL-2.0
# Prometheus alert rules for `slotctl run --metrics`. Scrape jobs must be named "slotlb...".
groups:
  - name: slotlb
    rules:
      - alert: SlotlbControllerDown
        expr: up{job=~"slotlb.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The controller on {{ $labels.instance }} does not answer
          description: Forwarding goes on, but nothing checks health or follows routes.
      - alert: SlotlbDirectorNotReady
        expr: slotlb_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot forward"
          description: "`slotctl status` says why."
      - alert: SlotlbServiceNotReady
        expr: slotlb_service_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} has no backend for new flows on {{ $labels.instance }}"
          description: "`slotctl status` says why."
      - alert: SlotlbAllChecksFailing
        expr: slotlb_service_all_down == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Every backend of {{ $labels.service }} fails its check on {{ $labels.instance }}
          description: Either the check or the whole service has broken. The log has the cause.
      - alert: SlotlbBackendDown
        expr: slotlb_backend_state{state=~"down|unreachable"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} of {{ $labels.service }} is {{ $labels.state }}"
          description: The log of {{ $labels.instance }} has the cause.
      - alert: SlotlbBackendFlapping
        expr: changes(slotlb_backend_up[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} of {{ $labels.service }} keeps going up and down"
          description: It is held down for longer each time.
      - alert: SlotlbMapServerDown
        expr: slotlb_map_server_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.server }} of the shard map {{ $labels.service }} fails its check"
          description: If it is still a primary, its keys cannot be served.
      - alert: SlotlbDroppingPackets
        expr: rate(slotlb_dropped_packets_total{reason=~"no_backend|no_headroom|loop|fragmenting_failed"}[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops well-formed packets: {{ $labels.reason }}"
          description: "`slotctl trace` shows which."
      - alert: SlotlbFlowRecordsRunningOut
        expr: slotlb_flow_records / slotlb_flow_records_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 80% of the flow records on {{ $labels.instance }} are in use
          description: Raise the limit with `slotctl set --flow-records`.
      - alert: SlotlbMovePaused
        expr: slotlb_service_paused_slots > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Slots of {{ $labels.service }} cannot move on {{ $labels.instance }}
          description: There is no room for their records. Raise `slotctl set --flow-records`.
      - alert: SlotlbTablesDiffer
        expr: max by (job, service) (slotlb_service_table_digest) != min by (job, service) (slotlb_service_table_digest)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Directors disagree on the table of {{ $labels.service }}
          description: Their configurations or their views of health differ.
      - alert: SlotlbControllerTrouble
        expr: slotlb_trouble == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The controller on {{ $labels.instance }} has trouble with its {{ $labels.part }}
          description: Its log has the error.
      - alert: SlotlbChecksSkipped
        expr: rate(slotlb_checks_total{result="skipped"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot make all of its checks"
          description: It lacks descriptors, ports or memory, so health may be out of date.
      - alert: SlotlbReconcileSlow
        expr: histogram_quantile(0.9, rate(slotlb_reconcile_duration_seconds_bucket[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes take over a second to reach the tables on {{ $labels.instance }}
          description: Failed backends keep their slots for that much longer.
