#!/usr/bin/env bash
# The check of dependencies finds what is planted.
source "$(dirname "$0")/harness.sh"
source "$WEIR_ROOT/scripts/lib/layers.sh"

# plant FILE HEADER
plant() { mkdir -p "${1%/*}" && echo "#include $2" >"$1"; }

test_names_each_kind_of_breach() {
  cd "$SCRATCH" || exit
  mkdir docs
  cp "$WEIR_ROOT/docs/architecture.md" docs
  plant sql/planner/fine.cpp '"runtime/graph/job.h"'
  plant runtime/graph/upward.cpp '"connectors/kafka/client/cluster.h"'
  plant include/weir/detail/public.h '"base/error.h"'
  plant sql/expr/leak.cpp '<rocksdb/db.h>'
  plant runtime/new/unlisted.cpp '<string>'
  expect_status 0 check_layers sql/planner/fine.cpp
  expect_status 1 check_layers runtime/*/*.cpp include/weir/detail/public.h sql/*/*.cpp
  expect_output 'runtime/graph/upward.cpp:1: runtime/graph/ must not use connectors/kafka/client/'
  expect_output 'include/weir/ must not use base/'
  expect_output 'rocksdb/db.h belongs in state/ alone'
  expect_output 'runtime/new/ is not in the table'
}

"test_$1"
