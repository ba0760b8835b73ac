#!/usr/bin/env bash
# What a newcomer runs first keeps working.
source "$(dirname "$0")/harness.sh"
source "$WEIR_ROOT/scripts/lib/bench_jobs.sh"
source "$WEIR_ROOT/scripts/lib/cmake.sh"

test_every_job_is_planned() {
  local job query bench=$WEIR_ROOT/tests/bench
  for query in $(nexmark_queries); do
    awk -v query="$query" -f "$bench/nexmark.awk" "$bench/nexmark.sql.in" >"$SCRATCH/$query.sql"
  done
  for job in "$WEIR_ROOT"/examples/*.sql "$bench"/*.sql "$SCRATCH"/q*.sql; do
    expect_status 0 env -i "$WEIR_BUILD/bin/weir" explain "$job" \
      --var KAFKA=127.0.0.1:1 --var PATTERN=%ERROR% --var IN=in --var OUT=out --var KEYS=10
    expect_output 'sink:'
  done
}

test_demo_passes() {
  expect_status 0 "$WEIR_ROOT/scripts/demo"
  expect_output 'weir_kafka_source_records_lag_max{'
  expect_output "Resuming job 'paid-orders' from checkpoint"
  expect_output ' 0 lost, 0 duplicated, 0 wrong, 0 out of order'
}

"test_$1"
