# For `promtool test rules`. Each alert has a job that sets it off, and near misses that do not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'weir_kafka_source_records_lag{job_name="behind"}', values: 2000+500x30}
      - {series: 'weir_kafka_source_records_lag{job_name="catching-up"}', values: 90000-500x30}
      - {series: 'weir_kafka_source_records_lag{job_name="small"}', values: 0+10x30}
    alert_rule_test:
      - {eval_time: 3m, alertname: WeirLagGrowing}
      - eval_time: 20m
        alertname: WeirLagGrowing
        exp_alerts:
          - exp_labels: {job_name: behind, severity: warning}
            exp_annotations:
              summary: Job behind is falling behind its input
              description: "'weir status' shows which operator is busy."

  - interval: 1m
    input_series:
      - {series: 'weir_kafka_source_current_offset{job_name="cut-off",partition="0"}', values: 7x30}
      - {series: 'weir_kafka_source_records_lag{job_name="cut-off",partition="0"}', values: 0x5 stale}
      - {series: 'weir_job_info{job_name="restarting"}', values: 1x30}
      - {series: 'weir_kafka_source_records_lag{job_name="restarting"}', values: 0x5 stale}
      - {series: 'weir_job_info{job_name="well"}', values: 1x30}
      - {series: 'weir_kafka_source_current_offset{job_name="well"}', values: 7x30}
      - {series: 'weir_kafka_source_records_lag{job_name="well"}', values: 0x30}
      - {series: 'weir_job_info{job_name="without-kafka"}', values: 1x30}
      - {series: 'weir_job_info{job_name="ended"}', values: 1x5 stale}
      - {series: 'weir_kafka_source_records_lag{job_name="ended"}', values: 0x5 stale}
    alert_rule_test:
      - {eval_time: 8m, alertname: WeirLagUnknown}
      - eval_time: 20m
        alertname: WeirLagUnknown
        exp_alerts:
          - exp_labels: {job_name: cut-off, severity: critical}
            exp_annotations:
              summary: Job cut-off does not know its lag
              description: Kafka does not answer, or the job's subtasks do not run.
          - exp_labels: {job_name: restarting, severity: critical}
            exp_annotations:
              summary: Job restarting does not know its lag
              description: Kafka does not answer, or the job's subtasks do not run.
      - eval_time: 20m
        alertname: WeirJobGone
        exp_alerts:
          - exp_labels: {job_name: ended, severity: warning}
            exp_annotations:
              summary: Job ended no longer runs
              description: It has failed or was stopped within the hour, or no JobManager is scraped.

  - interval: 1m
    input_series:
      - {series: 'weir_checkpoints_failed_total{job_name="often"}', values: 0+1x30}
      - {series: 'weir_checkpoints_completed_total{job_name="often"}', values: 0+5x30}
      - {series: 'weir_checkpoints_failed_total{job_name="stalled"}', values: 0x14 1x15}
      - {series: 'weir_checkpoints_completed_total{job_name="stalled"}', values: 9x30}
      - {series: 'weir_checkpoints_failed_total{job_name="once"}', values: 0x14 1x15}
      - {series: 'weir_checkpoints_completed_total{job_name="once"}', values: 0+5x30}
      - {series: 'weir_job_restarts_total{job_name="often"}', values: 0+1x30}
      - {series: 'weir_job_restarts_total{job_name="once"}', values: 0x14 1x15}
    alert_rule_test:
      - eval_time: 20m
        alertname: WeirCheckpointsFailing
        exp_alerts:
          - exp_labels: {job_name: often, severity: critical}
            exp_annotations:
              summary: Checkpoints of job often are failing
              description: Exactly-once output is not committed without them.
          - exp_labels: {job_name: stalled, severity: critical}
            exp_annotations:
              summary: Checkpoints of job stalled are failing
              description: Exactly-once output is not committed without them.
      - eval_time: 20m
        alertname: WeirJobRestarting
        exp_alerts:
          - exp_labels: {job_name: often, severity: warning}
            exp_annotations:
              summary: Job often keeps restarting
              description: "'weir status' shows the last failure."

  - interval: 1m
    input_series:
      - {series: 'weir_operator_watermark_timestamp_seconds{job_name="stuck"}', values: 100x30}
      - {series: 'weir_records_in_total{job_name="stuck"}', values: 0+50x30}
      - {series: 'weir_operator_watermark_timestamp_seconds{job_name="quiet"}', values: 100x30}
      - {series: 'weir_records_in_total{job_name="quiet"}', values: 50x30}
      - {series: 'weir_operator_watermark_timestamp_seconds{job_name="moving"}', values: 100+60x30}
      - {series: 'weir_records_in_total{job_name="moving"}', values: 0+50x30}
      - {series: 'weir_records_rejected_total{job_name="stuck",operator="source:a"}', values: 0x14 1x15}
      - {series: 'weir_records_rejected_total{job_name="moving",operator="source:a"}', values: 3x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: WeirWatermarkStuck
        exp_alerts:
          - exp_labels: {job_name: stuck, severity: warning}
            exp_annotations:
              summary: Event time of job stuck stands still while records come
              description: No window closes. 'weir status' names the partition that holds it back.
      - eval_time: 20m
        alertname: WeirDeadLetters
        exp_alerts:
          - exp_labels: {job_name: stuck, operator: "source:a", severity: warning}
            exp_annotations:
              summary: Job stuck rejects records in source:a
              description: They went to the dead-letter topic, or were skipped. The log names the cause.
      - {eval_time: 29m, alertname: WeirDeadLetters}
