# Jobs are told apart by job_name alone, so two clusters need different names for theirs.
groups:
  - name: weir
    rules:
      - alert: WeirLagGrowing
        # A partition moves between subtasks and processes, so each job's sum is followed.
        expr: |
          deriv(job_name:weir_kafka_source_records_lag:sum[10m]) > 0
          and min_over_time(job_name:weir_kafka_source_records_lag:sum[10m]) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} is falling behind its input"
          description: "'weir status' shows which operator is busy."

      - alert: WeirLagUnknown
        # The second half is for a job that keeps restarting, and so has no partitions to show.
        expr: |
          count by (job_name) (weir_kafka_source_current_offset unless weir_kafka_source_records_lag)
          or (
            count by (job_name) (weir_job_info)
            and count by (job_name) (last_over_time(job_name:weir_kafka_source_records_lag:sum[1d]))
            unless job_name:weir_kafka_source_records_lag:sum
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_name }} does not know its lag"
          description: "Kafka does not answer, or the job's subtasks do not run."

      - alert: WeirCheckpointsFailing
        expr: |
          sum by (job_name) (increase(weir_checkpoints_failed_total[15m])) > 2.5
          or (
            sum by (job_name) (increase(weir_checkpoints_failed_total[15m])) > 0
            and sum by (job_name) (increase(weir_checkpoints_completed_total[15m])) == 0
          )
        labels: {severity: critical}
        annotations:
          summary: "Checkpoints of job {{ $labels.job_name }} are failing"
          description: "Exactly-once output is not committed without them."

      - alert: WeirJobRestarting
        expr: sum by (job_name) (increase(weir_job_restarts_total[15m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} keeps restarting"
          description: "'weir status' shows the last failure."

      - alert: WeirWatermarkStuck
        expr: |
          count by (job_name) (
            changes(weir_operator_watermark_timestamp_seconds[10m]) == 0
            and increase(weir_records_in_total[10m]) > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Event time of job {{ $labels.job_name }} stands still while records come"
          description: "No window closes. 'weir status' names the partition that holds it back."

      - alert: WeirDeadLetters
        expr: sum by (job_name, operator) (increase(weir_records_rejected_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} rejects records in {{ $labels.operator }}"
          description: "They went to the dead-letter topic, or were skipped. The log names the cause."

      - alert: WeirJobGone
        expr: |
          count by (job_name) (last_over_time(weir_job_info[1h]))
          unless count by (job_name) (weir_job_info)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_name }} no longer runs"
          description: "It has failed or was stopped within the hour, or no JobManager is scraped."

      - record: job_name:weir_kafka_source_records_lag:sum
        expr: sum by (job_name) (weir_kafka_source_records_lag)
