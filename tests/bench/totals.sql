-- Totals for any number of keys, met in random order. Few go out, so the cost is that of the state.
SET 'pipeline.name' = 'totals';
SET 'execution.checkpointing.interval' = '1s';
CREATE TABLE bid (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, `dateTime` TIMESTAMP(3), extra STRING,
  WATERMARK FOR `dateTime` AS `dateTime` - INTERVAL '4' SECOND
) WITH (
  'connector' = 'kafka', 'topic' = '${IN}', 'format' = 'json', 'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = '${OUT}', 'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset');
CREATE TABLE result_table (k BIGINT, total BIGINT, extra STRING, PRIMARY KEY (k) NOT ENFORCED) WITH (
  'connector' = 'upsert-kafka', 'topic' = '${OUT}', 'key.format' = 'json', 'value.format' = 'json',
  'properties.bootstrap.servers' = '${KAFKA}',
  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '${OUT}',
  'properties.transaction.timeout.ms' = '600000', 'properties.compression.type' = 'lz4',
  'properties.linger.ms' = '20', 'properties.batch.size' = '1000000');
INSERT INTO result_table
SELECT k, SUM(price), MAX(extra)
FROM (SELECT MOD(price * 1000003 + bidder, CAST('${KEYS}' AS BIGINT)) AS k, price, extra FROM bid)
GROUP BY k HAVING MOD(SUM(price), 1000) = 0;
