# For `promtool test rules`: each alert fires for the instance "sick", and none for "well".
rule_files: [../../../configs/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="dgkafka",instance="sick"}', values: 0x30}
      - {series: 'up{job="dgkafka",instance="well"}', values: 1x30}
      - {series: 'dgkafka_state{instance="sick",state="loading"}', values: 0x30}
      - {series: 'dgkafka_state{instance="well",state="loading"}', values: 1x30}
      - {series: 'dgkafka_state{instance="well",state="retrying"}', values: 0x30}
      - {series: 'dgkafka_lag_seconds{instance="sick",topic="t",partition="0"}', values: 0x30}
      - {series: 'dgkafka_lag_seconds{instance="sick",topic="t",partition="1"}', values: 900x30}
      - {series: 'dgkafka_lag_seconds{instance="well",topic="t",partition="0"}', values: 5x30}
      - {series: 'dgkafka_messages_total{instance="sick",outcome="loaded"}', values: 0+90x30}
      - {series: 'dgkafka_messages_total{instance="sick",outcome="rejected"}', values: 0+10x30}
      - {series: 'dgkafka_messages_total{instance="well",outcome="loaded"}', values: 0+1000x30}
      - {series: 'dgkafka_messages_total{instance="well",outcome="rejected"}', values: 0+1x30}
      - {series: 'dgkafka_retries_total{instance="sick",cause="target"}', values: 0+1x30}
      - {series: 'dgkafka_retries_total{instance="well",cause="target"}', values: 50x30}
      - {series: 'dgkafka_violations_total{instance="sick",expectation="e"}', values: 0+1x30}
      - {series: 'dgkafka_violations_total{instance="well",expectation="e"}', values: 7x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="DgkafkaDown",instance="sick"}', value: 1}
          - {labels: '{alertname="DgkafkaNotLoading",instance="sick"}', value: 1}
          - {labels: '{alertname="DgkafkaBehind",instance="sick"}', value: 1}
          - {labels: '{alertname="DgkafkaRejecting",instance="sick"}', value: 1}
          - {labels: '{alertname="DgkafkaRetrying",instance="sick"}', value: 1}
          - {labels: '{alertname="DgkafkaExpectationViolated",instance="sick"}', value: 1}
