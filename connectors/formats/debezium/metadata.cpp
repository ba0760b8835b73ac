#include "connectors/formats/debezium/metadata.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "connectors/formats/json/decoder.h"

namespace weir::debezium {
namespace {

/// In the order of metadata_schema().
enum class Metadata : std::uint8_t {
  kSchema,
  kIngestionTimestamp,
  kSourceTimestamp,
  kSourceDatabase,
  kSourceSchema,
  kSourceTable,
  kSourceProperties,
};

std::string_view json_of(Metadata metadata, const Event& event) {
  switch (metadata) {
    case Metadata::kSchema:
      return event.schema.empty() ? "null" : event.schema;
    case Metadata::kIngestionTimestamp:
      return event.time.text();
    case Metadata::kSourceTimestamp:
      return event.source["ts_ms"].text();
    case Metadata::kSourceDatabase:
      return event.source["db"].text();
    case Metadata::kSourceSchema:
      return event.source["schema"].text();
    case Metadata::kSourceTable:
      return event.source["table"].text();
    case Metadata::kSourceProperties:
      return event.source.text();
  }
  std::unreachable();
}

}  // namespace

const Schema& metadata_schema() {
  constexpr DataType kInstant{.id = TypeId::kTimestampLtz, .precision = 3};
  static const Schema schema = {
      {"value.schema", DataType::string()},
      {"value.ingestion-timestamp", kInstant},
      {"value.source.timestamp", kInstant},
      {"value.source.database", DataType::string()},
      {"value.source.schema", DataType::string()},
      {"value.source.table", DataType::string()},
      {"value.source.properties", DataType::map(DataType::string(), DataType::string())},
  };
  return schema;
}

bool names_the_table(std::string_view key) {
  const Schema& schema = metadata_schema();
  const auto metadata =
      static_cast<Metadata>(std::ranges::find(schema, key, &Field::name) - schema.begin());
  return metadata >= Metadata::kSourceDatabase && metadata <= Metadata::kSourceTable;
}

void append_metadata(const Event& event, const std::vector<std::size_t>& wanted, ByteBuffer& out) {
  for (const std::size_t index : wanted) {
    out.append(index == wanted.front() ? "{\"" : ",\"");
    out.append(metadata_schema()[index].name);
    out.append("\":");
    out.append(json_of(static_cast<Metadata>(index), event));
  }
  out.push_back('}');
}

std::unique_ptr<Decoder> make_metadata_decoder(const std::vector<std::size_t>& wanted,
                                               const Settings& settings) {
  return json::make_decoder(metadata_schema(), wanted,
                            {.ignore_parse_errors = settings.ignore_parse_errors,
                             .timestamps = json::TimestampStandard::kEpochMillis});
}

}  // namespace weir::debezium
