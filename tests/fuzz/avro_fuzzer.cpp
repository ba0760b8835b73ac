// Sources: connectors/formats/avro/*.cpp connectors/formats/json/value_path.cpp
// Sources: connectors/formats/registry/settings.cpp

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "connectors/formats/avro/avro_format.h"
#include "connectors/formats/registry/client.h"
#include "tests/fuzz/format_check.h"

namespace weir::fuzz {
namespace {

constexpr auto kUnchecked = Table::RoundTrip::kUnchecked;

/// Has every kind of type, in another order than the columns, and some that no column reads.
constexpr auto kWriter = R"({"type":"record","name":"R","fields":[
  {"name":"m","type":["null",{"type":"long","logicalType":"timestamp-micros"},"long"]},
  {"name":"next","type":["null","R",{"type":"array","items":"null"},{"type":"map","values":"R"}]},
  {"name":"h","type":["bytes",{"type":"enum","name":"E","symbols":["A","B"]},
                      {"type":"fixed","name":"U","size":16,"logicalType":"uuid"},"boolean"]},
  {"name":"g","type":[{"type":"bytes","logicalType":"big-decimal"},"long",
                      {"type":"fixed","name":"D","size":3,"logicalType":"decimal","precision":6}]},
  {"name":"k","type":{"type":"long","logicalType":"time-micros"}},
  {"name":"e","type":["float","long","double"]}]})";

/// Supplies what kWriter lacks.
constexpr auto kReader = R"({"type":"record","name":"R","fields":[
  {"name":"c","type":"int","default":7},{"name":"i","type":"bytes","aliases":["h"]}]})";

Schema nested_columns() {
  const DataType text = DataType::string();
  const DataType point = DataType::row({{"x", {TypeId::kInt}}, {"y", text}});
  return {{"a", DataType::array(point)},
          {"m", DataType::map(text, DataType::array({TypeId::kDouble}))},
          {"r", point}};
}

std::vector<Table> tables() {
  const auto format = avro::make_format();
  const auto framed = avro::make_confluent_format();
  return {{*format, scalar_columns()},
          {*format, nested_columns()},
          {*format, scalar_columns(), {{"schema", kWriter}}, kUnchecked},
          {*framed, scalar_columns(), {{"url", "http://unused"}, {"schema", kReader}}, kUnchecked},
          {*framed, {{"v", DataType::string()}}, {{"url", "http://unused"}}, kUnchecked}};
}

/// The first line is a writer's schema, as a registry might hand it out, and the rest is input.
int check_with_own_schema(std::string_view input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return 0;
  const auto format = avro::make_format();
  const OptionMap options = {{"schema", std::string(input.substr(0, end))}};
  std::vector<Table> accepted;
  for (const Schema& columns : {scalar_columns(), nested_columns()}) {
    error_from([&] { accepted.emplace_back(*format, columns, options, kUnchecked); });
    error_from([&] { format->plan_encoder(columns, OptionReader(options)); });
  }
  if (accepted.empty()) return 0;
  input.remove_prefix(end + 1);
  return check_format(accepted, reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
}

}  // namespace
}  // namespace weir::fuzz

// Takes the place of the real client, so that no input causes a request.
namespace weir::registry {

class Client::State {};

Client::Client(Settings /*settings*/) {}  // NOLINT(performance-unnecessary-value-param)
Client::~Client() = default;

std::optional<std::shared_ptr<const StoredSchema>> Client::schema_of(SchemaId id) {
  if (id != 1 && id != 2) return nullptr;
  return std::make_shared<StoredSchema>("AVRO", id == 1 ? fuzz::kWriter : R"("bytes")");
}

SchemaId Client::id_of(const OwnSchema& /*schema*/) { return 1; }

}  // namespace weir::registry

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<weir::fuzz::Table> tables = weir::fuzz::tables();
  if (size > 0 && data[0] == '{') {
    return weir::fuzz::check_with_own_schema({reinterpret_cast<const char*>(data), size});
  }
  return weir::fuzz::check_format(tables, data, size);
}
