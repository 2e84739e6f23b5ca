# SPDX-License-Identifier: GPL-2.0
rule_files: [../../monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'slotlb_service_table_digest{job="slotlb", instance="a", service="web"}', values: 7x20}
      - {series: 'slotlb_service_table_digest{job="slotlb", instance="b", service="web"}', values: 7x9 8x10}
      - {series: 'slotlb_flow_records{instance="a"}', values: 0+50x20}
      - {series: 'slotlb_flow_records_limit{instance="a"}', values: 800x20}
      - {series: 'slotlb_backend_state{instance="a", service="web", backend="192.0.2.11", state="down"}', values: 1x20}
      - {series: 'slotlb_backend_state{instance="a", service="web", backend="192.0.2.12", state="drained"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="SlotlbBackendDown"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="SlotlbBackendDown"}', value: 1}
          - {labels: '{alertname="SlotlbTablesDiffer"}', value: 1}
          - {labels: '{alertname="SlotlbFlowRecordsRunningOut"}', value: 1}
