# Alert rules for Prometheus. They expect each `dgkafka load --listen` as a target of the job "dgkafka".
# Change the limits to suit. The rule on lag must allow for the job's commit interval.
groups:
  - name: dgkafka
    rules:
      - alert: DgkafkaDown
        expr: up{job="dgkafka"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Its log and exit code say why it stopped."

      - alert: DgkafkaNotLoading
        expr: dgkafka_state{state="loading"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not been loading for 5 minutes. Its page shows the fault."

      - alert: DgkafkaBehind
        expr: max without (topic, partition) (dgkafka_lag_seconds) > 600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind."

      - alert: DgkafkaRejecting
        expr: >
          sum without (outcome) (rate(dgkafka_messages_total{outcome="rejected"}[10m]))
          / sum without (outcome) (rate(dgkafka_messages_total[10m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} rejects {{ $value | humanizePercentage }}. `dgkafka stats` gives the reasons."

      - alert: DgkafkaRetrying
        expr: sum without (cause) (increase(dgkafka_retries_total[30m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has met more than 10 faults in 30 minutes."

      - alert: DgkafkaExpectationViolated
        expr: increase(dgkafka_violations_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "Messages at {{ $labels.instance }} violate {{ $labels.expectation }}."
