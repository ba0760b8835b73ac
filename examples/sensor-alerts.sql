-- Reads sensor readings once and writes two topics: every reading in Celsius, and the alerts.
-- In: {"sensor":"freezer-3","degrees":23.0,"unit":"F","taken_at":"2026-03-01 08:15:00.250"}
SET 'execution.checkpointing.interval' = '5s';

CREATE TABLE readings (
  sensor STRING,
  degrees DECIMAL(5, 1),
  unit STRING,
  taken_at TIMESTAMP(3)
) WITH (
  'connector' = 'kafka',
  'topic' = 'readings',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = 'sensor-alerts',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

CREATE TABLE temperatures (sensor STRING, celsius DECIMAL(5, 1), taken_at TIMESTAMP(3)) WITH (
  'connector' = 'kafka',
  'topic' = 'temperatures',
  'properties.bootstrap.servers' = '${KAFKA}',
  'sink.delivery-guarantee' = 'at-least-once',
  'format' = 'json'
);

CREATE TABLE alerts (sensor STRING, severity STRING, taken_at TIMESTAMP(3)) WITH (
  'connector' = 'kafka',
  'topic' = 'alerts',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.transaction.timeout.ms' = '60000',
  'sink.delivery-guarantee' = 'exactly-once',
  'sink.transactional-id-prefix' = 'sensor-alerts',
  'format' = 'json'
);

CREATE VIEW in_celsius AS
SELECT
  sensor,
  CAST(CASE COALESCE(unit, 'C') WHEN 'F' THEN (degrees - 32) / 1.8 ELSE degrees END
       AS DECIMAL(5, 1)) AS celsius,
  taken_at
FROM readings
WHERE degrees IS NOT NULL;

EXECUTE STATEMENT SET
BEGIN
  INSERT INTO temperatures SELECT * FROM in_celsius;

  INSERT INTO alerts
  SELECT sensor, CASE WHEN celsius > 0 THEN 'critical' ELSE 'warning' END, taken_at
  FROM in_celsius
  WHERE sensor LIKE 'freezer-%' AND celsius > -15;
END;
