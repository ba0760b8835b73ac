# shellcheck shell=bash
# Checks that dependencies point one way. The order is that of the table in docs/architecture.md.

# Each third-party library that is confined: how its headers begin, and what may include them.
declare -A HOME_OF=(
  [CLI/]='cli/main.cpp'
  [aws/]='state/storage/s3_client.cpp'
  [boost/fiber/]='runtime/task/fiber_scheduler.cpp'
  [curl/]='connectors/formats/registry/connection.cpp'
  [grpcpp/]='runtime/net/stream.cpp'
  [httplib.h]='runtime/web/http.cpp'
  [librdkafka/]='connectors/kafka/client/'
  [rocksdb/]='state/'
  [spdlog/]='base/log.cpp'
  [yaml-cpp/]='cli/'
)

# Prints each folder of the table, from the top.
layers() { sed -n '/^## Layout/,/^## /s/^| \([^|]*\)|.*/\1/p' docs/architecture.md | grep -oP '\x60\K[a-z/]+(?=/\x60)'; }

# check_layers FILE...
# Takes paths relative to the current directory, which is a checkout. Prints each finding, and fails
# if there is any.
check_layers() {
  local header
  {
    layers | sed 's/^/layer /'
    for header in "${!HOME_OF[@]}"; do echo "home $header ${HOME_OF[$header]}"; done
  } | awk '
    function folder_of(path) {
      if (path ~ /^(include\/)?weir\//) return "include/weir"
      sub(/\/[^\/]*$/, "", path)
      return path
    }
    function complain(text) { print FILENAME ":" FNR ": " text; failed = 1 }
    NR == FNR { if ($1 == "layer") rank[$2] = NR; else home[$2] = $3; next }
    FILENAME ~ /^(tests|examples|cmake)\// { nextfile }
    FNR == 1 && !((own = folder_of(FILENAME)) in rank) {
      complain(own "/ is not in the table of docs/architecture.md")
      nextfile
    }
    $1 == "#include" {
      header = substr($2, 2, length($2) - 2)
      used = folder_of(header)
      if (used in rank && rank[used] < rank[own]) complain(own "/ must not use " used "/, which is above it")
      for (start in home) {
        if (index(header, start) == 1 && index(FILENAME, home[start]) != 1)
          complain(header " belongs in " home[start] " alone")
      }
    }
    END { exit failed }' - "$@"
}
