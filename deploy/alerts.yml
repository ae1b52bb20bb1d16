# Prometheus rules for one installation. The first three watch for a service that nobody can scrape.
groups:
  - name: jumpback
    rules:
      - alert: JumpbackNoWorker
        expr: absent(jumpback_events_total)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker is running, so no student gets an answer. Events wait in Kafka for 7 days.

      - alert: JumpbackNoGateway
        expr: absent(jumpback_gateway_events_total)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No gateway is running. Delete this rule if your reader talks to Kafka itself.

      - alert: JumpbackNoTrainer
        expr: absent(jumpback_trainer_active == 1)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No trainer is writing to Redis, so history and the model grow stale.

      - alert: JumpbackWorkerStalled
        expr: >-
          sum by (instance) (jumpback_lag_events) > 0
          and sum by (instance) (increase(jumpback_checkpoints_total[2m])) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has a backlog and writes no checkpoint. Run `jumpback status`."

      - alert: JumpbackWorkerKeepsRecovering
        expr: increase(jumpback_recoveries_total[5m]) > 5
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} keeps failing and resuming. Its log names the cause."

      - alert: JumpbackRequestsUnanswered
        expr: sum(rate(jumpback_requests_stale_total[2m]) + rate(jumpback_recommendations_lost_total[2m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Requests go unanswered. Add workers, or check that their clocks agree with the broker's.

      - alert: JumpbackAnswersSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(jumpback_answer_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One answer in a hundred takes over half a second.

      - alert: JumpbackEventsRejected
        expr: sum(rate(jumpback_events_rejected_total[10m])) / sum(rate(jumpback_events_total[10m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are rejected. The rejected topic says why."

      - alert: JumpbackModelRefused
        expr: increase(jumpback_models_refused_total[15m]) > 0 or increase(jumpback_model_failures_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use the model in service. Consider `jumpback models rollback`."

      - alert: JumpbackHistoryStale
        expr: jumpback_trainer_history_age_seconds > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The trainer cannot keep history fresh. Its /healthz names the cause.

      - alert: JumpbackTrainingFails
        expr: increase(jumpback_trainer_trainings_total{outcome="failed"}[15m]) > 1
        labels: { severity: warning }
        annotations:
          summary: The training process keeps dying. Read the trainer's log, and check its memory limit.

      - alert: JumpbackGatewayCannotPublish
        expr: sum(rate(jumpback_gateway_refusals_total{status="503"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: The gateway refuses events because it cannot reach Kafka.
