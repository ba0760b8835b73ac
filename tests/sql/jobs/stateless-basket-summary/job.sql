-- Reshapes nested baskets into a nested summary.
CREATE TABLE baskets (
  basket_id STRING,
  store ROW<code STRING, geo ROW<lat DOUBLE, lon DOUBLE>>,
  items ARRAY<ROW<sku STRING, qty INT, price DECIMAL(8, 2)>>,
  tags  ARRAY<STRING>,
  attrs MAP<STRING, STRING>
) WITH (
  'connector' = 'kafka',
  'topic' = 'stateless-basket-summary.baskets',
  'properties.bootstrap.servers' = '${KAFKA}',
  'properties.group.id' = 'stateless-basket-summary',
  'scan.startup.mode' = 'earliest-offset',
  'scan.bounded.mode' = 'latest-offset',
  'format' = 'json'
);

CREATE TABLE basket_summary (
  basket_id STRING, place ROW<code STRING, lat DOUBLE>, item_count INT, first_sku STRING, third_tag STRING, is_gift BOOLEAN,
  tags ARRAY<STRING>, tag_line STRING, attr_count INT, route ARRAY<STRING>, extra MAP<STRING, STRING>, slot_parts ARRAY<STRING>
) WITH (
  'connector' = 'kafka',
  'topic' = 'stateless-basket-summary.summary',
  'properties.bootstrap.servers' = '${KAFKA}',
  'format' = 'json'
);

INSERT INTO basket_summary
SELECT b.basket_id, CAST(ROW(b.store.code, b.store.geo.lat) AS ROW<code STRING, lat DOUBLE>), CARDINALITY(items), items[1].sku, tags[3],
       ARRAY_CONTAINS(tags, 'gift'), ARRAY_DISTINCT(tags), ARRAY_JOIN(tags, '+'), CARDINALITY(attrs),
       ARRAY[b.store.code, attrs['dock']], MAP['source', 'till', 'slot', attrs['slot']], SPLIT(attrs['slot'], '-')
FROM baskets b;
