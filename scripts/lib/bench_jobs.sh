# shellcheck shell=bash
# What scripts/bench measures. Source bench_engines.sh too. The script sets ROWS.

readonly BENCH_JOBS=$WEIR_ROOT/tests/bench
readonly WATCH_SECONDS=20

# use_bids ROWS [PARTITIONS]
# Sets INPUT to a topic with that many bids.
use_bids() {
  INPUT=bench-bids-$1${2:+-in-$2}
  say "Preparing $1 rows in topic $INPUT"
  "${CLIENT[@]}" fill "$INPUT" "$1" "${2:-4}"
}

# unbounded JOB [SED_SCRIPT]
# Prints the path of a copy of the job that waits for more input.
unbounded() {
  sed -e "s/, 'scan.bounded.mode' = 'latest-offset'//" -e "${2:-}" "$BENCH_JOBS/$1.sql" >"$SCRATCH/$1.sql"
  echo "$SCRATCH/$1.sql"
}

# compare_on_bids JOB ENGINE...
compare_on_bids() {
  local engine
  use_bids "$ROWS"
  for engine in "${@:2}"; do
    is_chosen "$engine" || continue
    new_output
    use_engine "$engine" "$BENCH_JOBS/$1.sql" "$INPUT"
    run_to_the_end "${CASE:-$1}" "$engine" "$ROWS" digest
    delete_output
  done
}

nexmark_queries() { sed -n 's/^-- \(q[0-9]*\):.*/\1/p' "$BENCH_JOBS/nexmark.sql.in"; }

# compare_on_nexmark QUERY
compare_on_nexmark() {
  local engine events=$((ROWS / 2)) file=$SCRATCH/$1.sql digest=digest
  local input=bench-nexmark-$events
  awk -v query="$1" -f "$BENCH_JOBS/nexmark.awk" "$BENCH_JOBS/nexmark.sql.in" >"$file"
  if grep -q upsert-kafka "$file"; then digest='digest-newest'; fi
  "${CLIENT[@]}" fill-nexmark "$input" "$events"
  for engine in weir flink-rocksdb; do
    is_chosen "$engine" || continue
    new_output
    use_engine "$engine" "$file" "$input"
    run_to_the_end "$1" "$engine" "$events" "$digest"
    delete_output
  done
}

# Sets INPUT and OUT to new topics, for rows that are fed while the job runs.
use_live_topics() {
  new_output
  INPUT=$OUT-in
  "${CLIENT[@]}" create "$INPUT"
}

bench_latency() {
  local mode engine p50 p99 edit interval
  for mode in 100ms 10ms at-least-once; do
    edit='' interval=$mode
    if [[ $mode == at-least-once ]]; then edit="s/'exactly-once'/'$mode'/" interval=100ms; fi
    for engine in weir flink; do
      is_chosen "$engine" || continue
      say "Measuring the latency of $engine: $mode"
      use_live_topics
      use_engine "$engine" "$(unbounded convert "$edit")" "$INPUT" -D "execution.checkpointing.interval=$interval"
      start_engine
      "${CLIENT[@]}" latency "$INPUT" "$OUT" "$WATCH_SECONDS" >"$SCRATCH/latency" || fail_with_log "$engine"
      kill_engine
      read -r p50 p99 <"$SCRATCH/latency"
      record "latency-$mode" "$engine" p50_ms "$p50"
      record "latency-$mode" "$engine" p99_ms "$p99"
      delete_output
    done
  done
}

bench_restart() {
  local engine probe newest
  for engine in weir flink; do
    is_chosen "$engine" || continue
    say "Killing and restarting $engine"
    use_live_topics
    use_engine "$engine" "$(unbounded convert)" "$INPUT"
    start_engine
    "${CLIENT[@]}" kill-and-await "$INPUT" "$OUT" "$ENGINE_PID" >"$SCRATCH/restart" &
    probe=$!
    wait -n "$ENGINE_PID" "$probe" 2>/dev/null || true
    if [[ $engine == flink ]]; then
      newest=$(find "$SCRATCH/$OUT" -name _metadata | sort -V | tail -n 1)
      COMMAND+=(-D "execution.state-recovery.path=file://$newest")
    fi
    start_engine
    wait "$probe" || fail_with_log "$engine"
    kill_engine
    record restart "$engine" restart_ms "$(<"$SCRATCH/restart")"
    delete_output
  done
}

# run_totals CASE ENGINE ROWS KEYS [ARGUMENT...]
run_totals() {
  new_output
  use_engine "$2" "$BENCH_JOBS/totals.sql" "$INPUT" --var "KEYS=$4" "${@:5}"
  run_to_the_end "$1" "$2" "$3" digest-newest
}

bench_scale() {
  local keys=$((ROWS / 200))
  is_chosen weir || return 0
  use_bids "$ROWS"
  run_totals scale-base weir "$ROWS" "$keys"
  delete_output
  run_totals scale-keys weir "$ROWS" $((10 * keys))
  delete_output
  use_bids "$ROWS" 40
  run_totals scale-partitions weir "$ROWS" "$keys"
  delete_output
  use_bids $((ROWS / 10))
  run_totals scale-tenth weir $((ROWS / 10)) "$keys"
  delete_output
}

bytes_written_by_engine() { sed -n 's/^wchar: //p' "/proc/$ENGINE_PID/io"; }

# watch_trickle CASE [ARGUMENT...]
# Goes on from OUT's checkpoint, if it has one, with a few new rows between checkpoints.
watch_trickle() {
  local before
  "${CLIENT[@]}" create "$OUT-in"
  use_engine weir "$(unbounded totals)" "$OUT-in" -n "${@:2}"
  start_engine
  await_log "$ENGINE_PID" 'is running'
  # The compaction that a restore finds waiting is the cost of earlier rows.
  "${CLIENT[@]}" trickle "$OUT-in" $((WATCH_SECONDS / 2))
  before=$(bytes_written_by_engine)
  "${CLIENT[@]}" trickle "$OUT-in" "$WATCH_SECONDS"
  record "$1" weir written_kb $((($(bytes_written_by_engine) - before) / 1024 / WATCH_SECONDS))
  kill_engine
}

# A key takes about 115 bytes, and of ROWS / 2 keys six in seven occur.
bench_state() {
  local keys=$((ROWS / 2)) budget=$((ROWS < 1600000 ? 8 : ROWS / 200000))mb
  use_bids "$ROWS"
  if is_chosen weir; then
    run_totals state weir "$ROWS" "$keys" -D "state.memory.budget=$budget"
    record state weir state_kb "$(du -sk "$SCRATCH/$OUT" | cut -f1)"
    watch_trickle trickle-large --var "KEYS=$keys" -D "state.memory.budget=$budget"
    delete_output
    new_output
    watch_trickle trickle-empty --var "KEYS=$keys" -D "state.memory.budget=$budget"
    delete_output
  fi
  if is_chosen flink-rocksdb; then
    run_totals state flink-rocksdb "$ROWS" "$keys" -D "taskmanager.memory.managed.size=$budget"
    delete_output
  fi
}

bench_shuffle() { CASE=shuffle compare_on_bids hop weir weir-cluster; }

bench_idle() {
  local before
  is_chosen weir || return 0
  say "Watching an idle job"
  use_live_topics
  use_engine weir "$(unbounded hop)" "$INPUT"
  start_engine
  await_log "$ENGINE_PID" 'is running'
  before=$(cpu_ms_of "$ENGINE_PID")
  sleep "$WATCH_SECONDS"
  record idle weir cpu_ms_each_1000_s $((($(cpu_ms_of "$ENGINE_PID") - before) * 1000 / WATCH_SECONDS))
  kill_engine
  delete_output
}
