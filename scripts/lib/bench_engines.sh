# shellcheck shell=bash
# How scripts/bench runs a job on each engine. It sets ENGINES, PROFILER, KAFKA, CLIENT and FIGURES.

readonly PARALLELISM=2

# is_one_of WORD CHOICE...
is_one_of() { [[ -n $1 && " ${*:2} " == *" $1 "* && $1 != *' '* ]]; }

# Weir on a cluster counts as Weir.
is_chosen() { is_one_of "${1%-cluster}" "${ENGINES[@]}"; }

prepare_engines() {
  if is_chosen weir; then "$WEIR_ROOT/scripts/build" weir; fi
  if is_chosen bare; then "$WEIR_ROOT/scripts/build" bare_loop; fi
  if is_chosen flink || is_chosen flink-rocksdb; then use_flink -XX:+UseParallelGC -Xmx3g; fi
  if is_chosen streams; then STREAMS_CLASSPATH=$(peer_classpath streams); fi
}

# record CASE ENGINE FIGURE VALUE
record() { echo "$*" >>"$FIGURES"; }

# Sets OUT to a new topic, whose name is also that of the run's group, prefix and checkpoint folder.
new_output() {
  OUT=bench-out-${EPOCHREALTIME//[^0-9]/}
  "${CLIENT[@]}" create "$OUT"
}

delete_output() {
  "${CLIENT[@]}" delete "$OUT"
  rm -rf "${SCRATCH:?}/$OUT"
}

# use_engine ENGINE FILE INPUT [ARGUMENT...]
# Sets COMMAND to one that runs the SQL file into OUT. The arguments are those of `weir run`.
use_engine() {
  local engine=$1 file=$2 input=$3
  local sql=("$file" -p "$PARALLELISM" -D "execution.checkpointing.dir=file://$SCRATCH/$OUT"
    --var "KAFKA=$KAFKA" --var "IN=$input" --var "OUT=$OUT")
  local by_hand=("$(basename "$file" .sql)" "$KAFKA" "$input" "$OUT" "$PARALLELISM")
  local on_flink=("${FLINK[@]}" "${sql[@]}" -D pipeline.object-reuse=true)
  case $engine in
    weir) COMMAND=("${PROFILER[@]}" "$WEIR_BUILD/bin/weir" run "${sql[@]}" -D rest.port=0 -D metrics.port=0) ;;
    weir-cluster) COMMAND=(run_on_two_task_managers "${sql[@]}") ;;
    flink) COMMAND=("${on_flink[@]}") ;;
    flink-rocksdb)
      COMMAND=("${on_flink[@]}" -D state.backend.type=rocksdb -D execution.checkpointing.incremental=true
        -D taskmanager.memory.managed.size=1gb)
      ;;
    streams) COMMAND=(java -XX:+UseParallelGC -Xmx3g -cp "$STREAMS_CLASSPATH" StreamsJob "${by_hand[@]}") ;;
    bare) COMMAND=("$WEIR_BUILD/bin/bare_loop" "${by_hand[@]}" "$SCRATCH/$OUT") ;;
  esac
  COMMAND+=("${@:4}")
}

# run_on_two_task_managers ARGUMENT...
# It waits for all its processes, so that their CPU time counts as its own.
run_on_two_task_managers() (
  local port weir=$WEIR_BUILD/bin/weir common pids=()
  port=$(free_ports 2)
  common=(-D "jobmanager.rpc.port=$((port + 1))" -D metrics.port=0)
  trap 'kill "${pids[@]}"; wait' EXIT
  "$weir" jobmanager "${common[@]}" -D "rest.port=$port" -D "jobmanager.key-file=$SCRATCH/key" \
    -D "execution.checkpointing.dir=$SCRATCH/$OUT" &
  pids+=($!)
  for _ in 1 2; do
    "$weir" taskmanager "${common[@]}" &
    pids+=($!)
  done
  await_log "${pids[0]}" 'REST API is at'
  "$weir" run -m "127.0.0.1:$port" "$@"
)

# fail_with_log WHAT
fail_with_log() {
  tail -n 40 "$SCRATCH/log" >&2
  die "$1 failed; the end of its log is above"
}

# await_log PID TEXT
await_log() {
  until grep -qF "$2" "$SCRATCH/log"; do
    kill -0 "$1" 2>/dev/null || fail_with_log "the engine"
    sleep 0.1
  done
}

# run_to_the_end CASE ENGINE ROWS DIGEST_VERB
# Runs COMMAND, and records its cost and the digest of its output.
run_to_the_end() {
  local count digest
  say "Running $1 on $2"
  measure "${COMMAND[@]}" &>"$SCRATCH/log" || fail_with_log "$1 on $2"
  say "That took $CPU_MS ms of CPU time; reading the output"
  "${CLIENT[@]}" "$4" "$OUT" >"$SCRATCH/digest"
  read -r count digest <"$SCRATCH/digest"
  record "$1" "$2" rows "$3"
  record "$1" "$2" cpu_ms "$CPU_MS"
  record "$1" "$2" wall_ms "$WALL_MS"
  # Of a cluster, only the peak of the shell that runs it is known.
  if [[ $2 != *-cluster ]]; then record "$1" "$2" peak_kb "$PEAK_KB"; fi
  record "$1" "$2" output "$count:$digest"
}

# Runs COMMAND in the background, as ENGINE_PID.
start_engine() {
  : >"$SCRATCH/log"
  "${COMMAND[@]}" &>>"$SCRATCH/log" &
  ENGINE_PID=$!
}

kill_engine() {
  kill -KILL "$ENGINE_PID" 2>/dev/null || fail_with_log "the engine"
  wait "$ENGINE_PID" 2>/dev/null || true
}
