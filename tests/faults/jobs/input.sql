-- The beginning of both jobs.
SET 'execution.checkpointing.interval' = '100ms';
SET 'restart-strategy.exponential-delay.initial-backoff' = '100ms';
SET 'restart-strategy.exponential-delay.max-backoff' = '500ms';

CREATE TABLE input (
  k STRING, tick BIGINT, ts TIMESTAMP(3), amount BIGINT,
  WATERMARK FOR ts AS ts - INTERVAL '1' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = 'input', 'format' = 'json', 'scan.startup.mode' = 'earliest-offset',
  'properties.bootstrap.servers' = '${KAFKA}', 'properties.group.id' = '${JOB}');
