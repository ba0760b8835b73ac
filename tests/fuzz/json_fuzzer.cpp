// Sources: connectors/formats/json/*.cpp
// Libraries: simdjson

#include <vector>

#include "connectors/formats/json/json_format.h"
#include "tests/fuzz/format_check.h"

namespace weir::fuzz {
namespace {

std::vector<Table> tables() {
  const auto format = json::make_format();
  const DataType text = DataType::string();
  const DataType required{.id = TypeId::kInt, .nullable = false};
  const DataType item = DataType::row({{"id", required}, {"tags", DataType::array(text)}});
  const Schema nested = {{"user_name", text},
                         {"items", DataType::array(item)},
                         {"m", DataType::map(text, DataType::array({TypeId::kDouble}))}};
  return {
      {*format, scalar_columns()},
      {*format, nested},
      {*format, nested, {{"ignore-parse-errors", "true"}, {"encode.ignore-null-fields", "true"}}},
      {*format,
       scalar_columns(),
       {{"timestamp-format.standard", "epoch-millis"},
        {"encode.decimal-as-plain-number", "false"}}},
      {*format, {{"id", required}, {"é\"", text}}, {{"fail-on-missing-field", "true"}}}};
}

}  // namespace
}  // namespace weir::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<weir::fuzz::Table> tables = weir::fuzz::tables();
  return weir::fuzz::check_format(tables, data, size);
}
