# Prints the job of one query of nexmark.sql.in, which the variable `query` names.

/^-- q[0-9]+:/ { section = $2 }
section != "" && section != query ":" { next }
/PRIMARY KEY/ { has_key = 1 }

/^INSERT INTO/ {
  if (has_key) {
    print "WITH ('connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json',"
    print "  'sink.buffer-flush.max-rows' = '50000', 'sink.buffer-flush.interval' = '1s',"
  } else {
    print "WITH ('connector' = 'kafka', 'format' = 'json',"
  }
  print "  'topic' = '${OUT}', 'properties.bootstrap.servers' = '${KAFKA}',"
  print "  'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '${OUT}',"
  print "  'properties.transaction.timeout.ms' = '600000', 'properties.compression.type' = 'lz4',"
  print "  'properties.linger.ms' = '20', 'properties.batch.size' = '1000000');"
}

{ print }
