#!/usr/bin/env bash
# The manual names everything that the sources offer.
source "$(dirname "$0")/harness.sh"
cd "$WEIR_ROOT" || exit

# expect_documented LEAST PAGE...
# Each line of the input must stand in backquotes in one of the pages. Finding fewer than LEAST
# means that the sources have changed their shape, and the search must follow.
expect_documented() {
  local least=$1 name names missing=()
  shift
  mapfile -t names < <(sort -u)
  ((${#names[@]} >= least)) || die "found only ${#names[@]} names in the sources"
  for name in "${names[@]}"; do
    grep -qF "\`$name\`" "$@" || missing+=("$name")
  done
  ((${#missing[@]} == 0)) || die "missing from $*: ${missing[*]}"
}

test_has_every_kafka_option() {
  local table=connectors/kafka/table
  {
    sed -n '/^constexpr auto kKeys/,/^});/s/^ *"\(.*\)",$/\1/p' "$table/table_options.cpp"
    # The client's properties that Weir reads itself, by their full key or under the prefix.
    grep -ohP '"\Kproperties\.[a-z.]+(?=")' "$table"/*.cpp
    grep -ohP 'properties\.\w+(<\w+>)?\("\K[a-z.]+(?=")' "$table/source_options.cpp" | sed 's/^/properties./'
  } | expect_documented 45 docs/kafka.md
}

test_has_every_kind_of_kafka_metadata() {
  sed -n '/^const Schema& metadata_schema/,/^}/s/^ *{"\([^"]*\)".*/\1/p' connectors/kafka/table/metadata.cpp |
    expect_documented 7 docs/kafka.md
}

test_has_every_filesystem_option() {
  sed -n '/^constexpr auto kKeys/,/^});/s/^ *"\(.*\)",$/\1/p' connectors/filesystem/filesystem_connector.cpp |
    expect_documented 25 docs/connectors.md
}

test_has_every_csv_option() {
  sed -n 's/^constexpr auto k\w* = "\(.*\)";$/\1/p' connectors/formats/csv/csv_format.cpp |
    expect_documented 14 docs/formats.md
}

test_has_every_avro_and_registry_option() {
  sed -n 's/^constexpr auto k\w* = "\(.*\)";$/\1/p' connectors/formats/avro/avro_format.cpp |
    expect_documented 5 docs/formats/avro.md
  grep -oP '^constexpr Spellings \w+ = \{"\K[^"]+' connectors/formats/registry/settings.cpp |
    expect_documented 8 docs/formats/registry.md
}

test_has_every_protobuf_option() {
  sed -n 's/^inline constexpr auto k\w* = "\(.*\)";$/\1/p' connectors/formats/protobuf/settings.h |
    expect_documented 8 docs/formats/protobuf.md
}

test_has_every_key_of_a_process() {
  sed -n '/^constexpr auto kKeys/,/^});/s/^ *"\(.*\)",$/\1/p' runtime/graph/process_config.cpp |
    sed -E 's/^high-availability.etcd.tls(.key|.ca)$/\1/' |
    expect_documented 35 docs/{cluster,high-availability,s3}.md
}

test_has_every_alert() {
  sed -n 's/^ *- alert: //p' deploy/prometheus/alerts.yml | expect_documented 7 docs/monitoring.md
}

test_has_every_metric() {
  grep -rohP --include='*.h' --include='*.cpp' '"\Kweir_[a-z_]*[a-z](?=")' cli connectors runtime sql state |
    expect_documented 24 docs/metrics.md
}

"test_$1"
