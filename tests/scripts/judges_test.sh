#!/usr/bin/env bash
# The judges of scripts/bench and scripts/demo notice planted faults.
source "$(dirname "$0")/harness.sh"
source "$WEIR_ROOT/scripts/lib/toolchain.sh"
source "$WEIR_ROOT/scripts/lib/java.sh"

KAFKA=${WEIR_TEST_KAFKA:?is not set; run this test through scripts/test}
use_toolchain

# plant RECORD...
# Sets TOPIC to a new topic with these records, each as KEY=VALUE.
plant() {
  TOPIC=judges-$$-$((++planted))
  "${CLIENT[@]}" create "$TOPIC"
  printf '%s\n' "$@" | java "${QUICK_JVM[@]}" -cp "$(peer_jars kafka)" \
    org.apache.kafka.tools.ConsoleProducer --bootstrap-server "$KAFKA" --topic "$TOPIC" \
    --reader-property parse.key=true --reader-property key.separator==
}
planted=0

test_bench_digest_ignores_spelling_but_not_values() {
  local first same other
  use_kafka_client Bench "${QUICK_JVM[@]}"
  plant 'k={"a":100.0,"b":"x"}' 'k={"a":2,"b":"y"}'
  first=$("${CLIENT[@]}" digest "$TOPIC")
  plant 'k={"b":"y", "a":2}' 'k={"a":1E+2,"b":"x"}'
  same=$("${CLIENT[@]}" digest "$TOPIC")
  plant 'k={"a":100.0,"b":"y"}' 'k={"a":2,"b":"x"}'
  other=$("${CLIENT[@]}" digest "$TOPIC")
  expect_equal "${first% *}" 2
  expect_equal "$same" "$first"
  [[ $other != "$first" ]] || die "different rows have the same digest"
}

test_bench_digest_of_upserts_has_each_keys_newest_row() {
  local rewritten
  use_kafka_client Bench "${QUICK_JVM[@]}"
  plant 'k={"a":1}' 'other={"a":5}' 'k={"a":2}'
  rewritten=$("${CLIENT[@]}" digest-newest "$TOPIC")
  plant 'k={"a":2}' 'other={"a":5}'
  expect_equal "$rewritten" "$("${CLIENT[@]}" digest "$TOPIC")"
}

test_bench_report_names_a_missed_target_and_refuses_outputs_that_differ() {
  local report=(awk -v rows=12000000 -f "$WEIR_ROOT/tests/bench/report.awk") figures
  figures=$(printf 'hop %s\n' 'weir cpu_ms 10000' 'weir output 5:aa' 'flink cpu_ms 59000')
  expect_status 0 "${report[@]}" <(echo "$figures" && echo 'hop flink output 5:aa')
  expect_output '| 5.90 | at least 6 | MISSED |'
  expect_status 1 "${report[@]}" <(echo "$figures" && echo 'hop flink output 5:ab')
  expect_output 'hop: THE OUTPUTS DIFFER'
}

test_demo_names_lost_duplicated_and_wrong_rows() {
  use_kafka_client Demo "${QUICK_JVM[@]}"
  # Of the first 6 orders, 5 are paid.
  plant 'c500={"id":2,"customer":"c500","total":10.92}' \
    'c500={"id":2,"customer":"c500","total":10.92}' \
    'c717={"id":3,"customer":"c717","total":21.41}'
  expect_status 1 "${CLIENT[@]}" verify "$TOPIC" 6
  expect_output '3 rows came out: 4 lost, 1 duplicated, 1 wrong'
}

"test_$1"
