-- Copies the log lines that match ${PATTERN} out of a topic of plain text, and ends when it has
-- read all that the topic held at the start.
CREATE TABLE logs (line STRING) WITH (
  'connector' = 'kafka',
  'topic' = 'logs',
  'properties.bootstrap.servers' = '${KAFKA}',
  'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'latest-offset',
  'format' = 'raw'
);

CREATE TABLE found (line STRING) WITH (
  'connector' = 'kafka',
  'topic' = 'found-logs',
  'properties.bootstrap.servers' = '${KAFKA}',
  'format' = 'raw'
);

INSERT INTO found SELECT line FROM logs WHERE line LIKE '${PATTERN}';
