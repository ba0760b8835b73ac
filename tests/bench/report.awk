# Prints the figures of scripts/bench as tables, and judges them by the targets. Each line of its input
# is CASE ENGINE FIGURE VALUE. If the outputs of a case differ, it says only that, and fails.

{
  if (!(($1, $2) in seen)) {
    runs[++run_count] = $1 " " $2
    seen[$1, $2]
  }
  figure[$1, $2, $3] = $4
}

$3 == "output" {
  if ($1 in output && output[$1] != $4) {
    print $1 ": THE OUTPUTS DIFFER: " $2 " gave " $4 ", and " first_engine[$1] " gave " output[$1]
    differ = 1
  }
  output[$1] = $4
  first_engine[$1] = $2
}

function has(name, engine, which) { return (name, engine, which) in figure }

# Returns 0 if either figure is missing.
function ratio(name, engine, other_name, other_engine, which) {
  if (!has(name, engine, which) || !has(other_name, other_engine, which)) return 0
  return figure[name, engine, which] / (figure[other_name, other_engine, which] + 1e-9)
}

function over_weir(name, engine, which) { return ratio(name, engine, name, "weir", which) }

function verdict(what, value, sign, target,    is_met) {
  if (!value) return
  is_met = sign == "at least" ? value >= target : value <= target
  printf "| %s | %.2f | %s %s | %s |\n", what, value, sign, target, is_met ? "met" : "MISSED"
}

function print_costs(    i, run, cpu, peak) {
  print "| Job | Engine | CPU s | Wall s | Peak MiB | Rows per CPU-second | Rows out |"
  print "|---|---|--:|--:|--:|--:|--:|"
  for (i = 1; i <= run_count; i++) {
    split(runs[i], run, " ")
    if (!has(run[1], run[2], "cpu_ms")) continue
    cpu = figure[run[1], run[2], "cpu_ms"] / 1000
    peak = has(run[1], run[2], "peak_kb") ? int(figure[run[1], run[2], "peak_kb"] / 1024) : ""
    printf "| %s | %s | %.1f | %.1f | %s | %d | %d |\n", run[1], run[2], cpu,
      figure[run[1], run[2], "wall_ms"] / 1000, peak, figure[run[1], run[2], "rows"] / cpu,
      figure[run[1], run[2], "output"] + 0
  }
}

function print_others(    i, j, run, names, count) {
  count = split("p50_ms p99_ms restart_ms state_kb written_kb", names, " ")
  for (i = 1; i <= run_count; i++) {
    split(runs[i], run, " ")
    for (j = 1; j <= count; j++) {
      if (has(run[1], run[2], names[j])) {
        print run[1] ", " run[2] ", " names[j] ": " figure[run[1], run[2], names[j]]
      }
    }
  }
}

function judge_jobs(    i, jobs, targets) {
  split("convert filter hop session", jobs, " ")
  split("3.5 4.5 6 8", targets, " ")
  for (i = 1; i <= 4; i++) {
    verdict(jobs[i] ": Flink's CPU time over Weir's", over_weir(jobs[i], "flink", "cpu_ms"), "at least", targets[i])
    verdict(jobs[i] ": Flink's memory over Weir's", over_weir(jobs[i], "flink", "peak_kb"), "at least", 4)
    verdict(jobs[i] ": Weir's CPU time over the bare loop's", ratio(jobs[i], "weir", jobs[i], "bare", "cpu_ms"), "at most", 1.1)
  }
}

function judge_nexmark(    number, value, logarithms, count, least, weakest) {
  for (number = 0; number <= 22; number++) {
    value = over_weir("q" number, "flink-rocksdb", "cpu_ms")
    if (!value) continue
    logarithms += log(value)
    if (!count++ || value < least) {
      least = value
      weakest = "q" number
    }
  }
  if (!count) return
  verdict("Nexmark: Flink's CPU time over Weir's, geometric mean of " count, exp(logarithms / count), "at least", 6)
  verdict("Nexmark: the same for the weakest, " weakest, least, "at least", 2.5)
}

function judge_the_rest() {
  verdict("Flink's p99 latency over Weir's", over_weir("latency-100ms", "flink", "p99_ms"), "at least", 1)
  verdict("Flink's time to restart over Weir's", over_weir("restart", "flink", "restart_ms"), "at least", 5)
  verdict("CPU time per row, with ten times the rows", ratio("scale-base", "weir", "scale-tenth", "weir", "cpu_ms") / 10, "at most", 1.3)
  verdict("The same, with ten times the keys", ratio("scale-keys", "weir", "scale-base", "weir", "cpu_ms"), "at most", 1.3)
  verdict("The same, with ten times the partitions", ratio("scale-partitions", "weir", "scale-base", "weir", "cpu_ms"), "at most", 1.3)
  verdict("Large state: Flink's wall time over Weir's", over_weir("state", "flink-rocksdb", "wall_ms"), "at least", 1)
  verdict("CPU time on two TaskManagers over that in one process", over_weir("shuffle", "weir-cluster", "cpu_ms"), "at most", 1.3)
  if (has("idle", "weir", "cpu_ms_each_1000_s")) {
    verdict("An idle job, in percent of a core", figure["idle", "weir", "cpu_ms_each_1000_s"] / 10000 + 1e-9, "at most", 1)
  }
}

END {
  if (differ) exit 1
  print_costs()
  print ""
  print_others()
  print "\n| Measure | Result | Target | |\n|---|--:|---|---|"
  judge_jobs()
  judge_nexmark()
  judge_the_rest()
  if (rows < 12000000) print "\nThe targets are for 12000000 rows. With fewer, start-up counts against the JVMs."
}
