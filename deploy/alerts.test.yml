# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a backlog raises an alert only where checkpoints have stopped
    interval: 1m
    input_series:
      - { series: 'jumpback_lag_events{instance="stuck", partition="0"}', values: 500x10 }
      - { series: 'jumpback_checkpoints_total{instance="stuck"}', values: 7x10 }
      - { series: 'jumpback_lag_events{instance="busy", partition="1"}', values: 500x10 }
      - { series: 'jumpback_checkpoints_total{instance="busy"}', values: 0+12x10 }
      - { series: 'jumpback_lag_events{instance="idle", partition="2"}', values: 0+0x10 }
      - { series: 'jumpback_checkpoints_total{instance="idle"}', values: 7x10 }
    alert_rule_test:
      - alertname: JumpbackWorkerStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, instance: stuck }
            exp_annotations:
              summary: stuck has a backlog and writes no checkpoint. Run `jumpback status`.

  - name: a trainer that only stands by is no trainer
    interval: 1m
    input_series:
      - { series: jumpback_trainer_active, values: 1+0x15 0+0x15 }
    alert_rule_test:
      - { alertname: JumpbackNoTrainer, eval_time: 15m, exp_alerts: [] }
      - alertname: JumpbackNoTrainer
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No trainer is writing to Redis, so history and the model grow stale.
