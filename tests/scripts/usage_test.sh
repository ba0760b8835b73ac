#!/usr/bin/env bash
# The scripts explain themselves and refuse bad arguments before they do anything.
source "$(dirname "$0")/harness.sh"
cd "$WEIR_ROOT" || exit

test_every_script_has_help() {
  local script
  for script in scripts/*; do
    if [[ -d $script ]]; then continue; fi
    expect_status 0 "$script" --help
    expect_output "  $script"
  done
}

# refuses MESSAGE COMMAND...
refuses() {
  expect_status 2 "${@:2}"
  expect_output "$1"
}

test_bad_arguments_are_named() {
  refuses "unknown option '--fast'" scripts/build --fast
  refuses "WEIR_JOBS takes a number from 1 to 9999, not 'all'" env WEIR_JOBS=all scripts/build
  refuses "there is no file or folder 'nowhere'" scripts/lint nowhere
  refuses 'expected start or stop' scripts/kafka
  refuses "--brokers takes a number from 1 to 9, not '10'" scripts/kafka start --brokers 10
  refuses "--port takes a number from 0 to 65535, not ''" scripts/kafka start --port
  refuses 'expected a SQL file' scripts/flink
  refuses "there is no job 'sort'" scripts/bench sort
  refuses "there is no engine 'spark'" scripts/bench --engine spark
  refuses '--kafka needs a value' scripts/bench --kafka
  refuses "unknown argument 'now'" scripts/demo now
  refuses "--seeds takes a number from 1 to 10000, not '0'" scripts/faults --seeds 0
  refuses "there is no fault 'flood'" scripts/faults flood
  refuses "--seconds takes a number from 1 to 999999, not ''" scripts/fuzz --seconds
  refuses "there is no file 'nowhere'" scripts/fuzz nowhere
  refuses "there is no file 'nowhere'" scripts/fuzz json nowhere
  refuses 'the targets are ' scripts/fuzz xml
}

"test_$1"
