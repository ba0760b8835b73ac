# shellcheck shell=bash
# What a process costs, from /proc. Call use_scratch first.

# Sets TICKS to the CPU time of all the children that this shell has waited for.
read_child_ticks() {
  local stat fields
  read -r stat <"/proc/$$/stat"
  read -ra fields <<<"${stat##*) }"
  TICKS=$((fields[13] + fields[14]))
}

# Updates PEAK_KB. The kernel keeps the peak, but only while the process lives.
read_peak() {
  local text=''
  read -rd '' text <"/proc/$1/status" || true
  if [[ $text =~ VmHWM:[[:space:]]*([0-9]+) ]]; then PEAK_KB=${BASH_REMATCH[1]}; fi
}

# measure COMMAND...
# Runs the command, returns its status, and sets CPU_MS, WALL_MS and PEAK_KB, the largest resident
# size of its process. The watch starts no other process, whose time would count too.
# shellcheck disable=SC2034  # for the scripts that source this file
measure() {
  local ticks_per_second ticks_before started pid silence status=0
  ticks_per_second=$(getconf CLK_TCK)
  [[ -p $SCRATCH/silence ]] || mkfifo "$SCRATCH/silence"
  read_child_ticks
  ticks_before=$TICKS started=${EPOCHREALTIME//[^0-9]/} PEAK_KB=0
  "$@" &
  pid=$!
  exec {silence}<>"$SCRATCH/silence"
  while kill -0 "$pid" 2>/dev/null; do
    read_peak "$pid" 2>/dev/null
    read -rt 0.02 -u "$silence" || true
  done
  wait "$pid" || status=$?
  exec {silence}>&-
  WALL_MS=$(((${EPOCHREALTIME//[^0-9]/} - started) / 1000))
  read_child_ticks
  CPU_MS=$(((TICKS - ticks_before) * 1000 / ticks_per_second))
  return "$status"
}

# Prints the CPU time that a running process has used so far.
cpu_ms_of() {
  local stat fields
  read -r stat <"/proc/$1/stat"
  read -ra fields <<<"${stat##*) }"
  echo $(((fields[11] + fields[12]) * 1000 / $(getconf CLK_TCK)))
}
