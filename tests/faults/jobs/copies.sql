CREATE TABLE copies (k STRING, tick BIGINT, ts TIMESTAMP(3), amount BIGINT) WITH (
  'connector' = 'kafka', 'topic' = 'copies', 'properties.bootstrap.servers' = '${KAFKA}',
  'key.format' = 'raw', 'key.fields' = 'k', 'value.format' = 'json',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = 'copies',
  'sink.recovery.policy' = '${POLICY}', 'properties.transaction.timeout.ms' = '5000');

INSERT INTO copies SELECT k, tick, ts, amount FROM input;
