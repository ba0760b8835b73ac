# shellcheck shell=bash
# A temporary folder, a broker and background processes that go when the script ends, however it
# ends.

clean_up() {
  local pid
  # A second Ctrl-C must not leave the broker behind.
  trap '' INT TERM HUP PIPE
  for pid in $(jobs -pr); do
    kill -KILL "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
  if [[ -n $OWN_BROKER ]]; then "$WEIR_ROOT/scripts/kafka" stop --port "${OWN_BROKER##*:}" || true; fi
  rm -rf "$SCRATCH"
}

# Sets SCRATCH to a new folder and takes over the EXIT trap.
use_scratch() {
  OWN_BROKER=''
  SCRATCH=$(mktemp -d -t "weir-${0##*/}.XXXXXX")
  trap clean_up EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
}

# Starts one broker on a free port and sets KAFKA to its address. Call use_scratch first.
use_kafka() {
  OWN_BROKER=$("$WEIR_ROOT/scripts/kafka" start --port 0)
  # shellcheck disable=SC2034  # for the scripts that source this file
  KAFKA=$OWN_BROKER
}
