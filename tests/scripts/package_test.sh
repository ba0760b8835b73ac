#!/usr/bin/env bash
# The tarball, as someone who has nothing else of Weir gets it.
source "$(dirname "$0")/harness.sh"

expect_only_own_libraries() {
  local strangers
  strangers=$(env -i ldd "$home/bin/weir" "$home"/lib/libweir-listener.so | grep -F '=>' | grep -vF "=> $home/" |
    grep -vE '^\s*lib(c|m|dl|rt|pthread|resolv|util)\.so' || true)
  expect_equal "$strangers" ''
}

expect_a_job_to_run_in_a_named_time_zone() {
  cat >job.sql <<'SQL'
SET 'table.local-time-zone' = 'Asia/Kathmandu';
SELECT CAST(TO_TIMESTAMP_LTZ(1700000000, 0) AS STRING);
SQL
  expect_status 0 env -i "$home/bin/weir" run job.sql -D rest.port=0 -D metrics.port=0
  expect_output '2023-11-15 03:58:20'
}

expect_an_example_to_build_against_it() {
  local compiler=/usr/bin/g++
  [[ -x $compiler ]] || compiler=$CXX
  expect_status 0 env -u CMAKE_PREFIX_PATH cmake -S "$home/share/weir/examples/cpp" -B built -G Ninja \
    "-DCMAKE_PREFIX_PATH=$home" "-DCMAKE_CXX_COMPILER=$compiler"
  expect_status 0 env PATH=/usr/bin:/bin "$(type -P cmake)" --build built --target fraud-detector-test
  expect_status 0 env -i built/fraud-detector-test
}

# completions_of WORD...
completions_of() {
  COMP_WORDS=(weir "$@") COMP_CWORD=$#
  _weir "$home/bin/weir"
  echo "${COMPREPLY[*]}"
}

expect_completions() {
  # shellcheck source=../../cli/completions/weir.bash
  source "$home/share/bash-completion/completions/weir"
  expect_equal "$(completions_of st)" 'status stop'
  expect_equal "$(completions_of checkpoint '')" inspect
  expect_equal "$(completions_of run job.sql --fr)" '--fromSavepoint --fresh'
}

test_works_wherever_it_is_unpacked() {
  local tarball home="$SCRATCH/a new home"
  cd "$SCRATCH" || exit
  tarball=$("$WEIR_ROOT/scripts/package" .)
  sha256sum --check --quiet "$tarball.sha256"
  mkdir "$home"
  tar -xf "$tarball" -C "$home" --strip-components=1
  expect_equal "$(head -c 4 "$home/bin/weir")" $'\x7FELF'
  for name in rocksdb librdkafka aws-sdk-cpp libstdcxx cli11; do
    [[ -d $home/share/weir/licenses/$name ]] || die "the licence of $name is missing"
  done
  expect_only_own_libraries
  expect_a_job_to_run_in_a_named_time_zone
  expect_an_example_to_build_against_it
  expect_completions
}

"test_$1"
