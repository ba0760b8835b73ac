-- Copies the paid orders to another topic, exactly once, with their totals.
-- In:  {"id":7,"customer":"c42","quantity":3,"price":19.90,"status":"paid"}
-- Out: {"id":7,"customer":"c42","total":59.70}, with the key c42
SET 'execution.checkpointing.interval' = '1s';

CREATE TABLE orders (
  id BIGINT,
  customer STRING,
  quantity INT,
  price DECIMAL(10, 2),
  status STRING
) WITH (
  'connector' = 'kafka',
  'topic' = 'orders',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = 'paid-orders',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

-- The key sends all the orders of a customer to one partition.
CREATE TABLE paid_orders (
  id BIGINT,
  customer STRING,
  total DECIMAL(21, 2)
) WITH (
  'connector' = 'kafka',
  'topic' = 'paid-orders',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.transaction.timeout.ms' = '60000',
  'sink.delivery-guarantee' = 'exactly-once',
  'sink.transactional-id-prefix' = 'paid-orders',
  'key.format' = 'raw',
  'key.fields' = 'customer',
  'value.format' = 'json'
);

INSERT INTO paid_orders
SELECT id, customer, quantity * price
FROM orders
WHERE status = 'paid';
