CREATE TABLE windows (k STRING, window_end TIMESTAMP(3), n BIGINT, total BIGINT, tick BIGINT) WITH (
  'connector' = 'kafka', 'topic' = 'windows', 'properties.bootstrap.servers' = '${KAFKA}',
  'key.format' = 'raw', 'key.fields' = 'k', 'value.format' = 'json',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = 'windows',
  'sink.recovery.policy' = '${POLICY}', 'properties.transaction.timeout.ms' = '5000');

INSERT INTO windows
SELECT k, window_end, COUNT(*), SUM(amount), MAX(tick)
FROM TABLE(HOP(TABLE input, DESCRIPTOR(ts), INTERVAL '4' SECOND, INTERVAL '40' SECOND))
GROUP BY k, window_start, window_end;
