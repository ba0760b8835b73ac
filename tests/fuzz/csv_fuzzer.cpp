// Sources: connectors/formats/csv/*.cpp
// Sources: connectors/formats/json/base64.cpp
// Sources: connectors/formats/json/escape.cpp connectors/formats/json/value*.cpp

#include <vector>

#include "connectors/formats/csv/csv_format.h"
#include "tests/fuzz/format_check.h"

namespace weir::fuzz {
namespace {

std::vector<Table> tables() {
  const auto format = csv::make_format();
  const DataType text = DataType::string();
  const DataType number{TypeId::kInt};
  const Schema texts = {{"id", text}, {"name", text}};
  const Schema nested = {{"a", DataType::array(number)},
                         {"r", DataType::row({{"x", number}, {"y", text}})}};
  // No value that is read is written as this literal. Empty BYTES would be written as ''.
  return {{*format, scalar_columns(), {{"null-literal", "?"}}},
          {*format, texts},
          {*format, texts, {{"escape-character", "\\"}, {"field-delimiter", "¦"}}},
          {*format,
           texts,
           {{"allow-comments", "true"}, {"trim-spaces", "true"}, {"field-delimiter", "\t"}}},
          {*format, nested},
          // A NULL is written as an empty cell, which is no NULL when it is read.
          {*format,
           nested,
           {{"ignore-parse-errors", "true"}, {"disable-quote-character", "true"}},
           Table::RoundTrip::kUnchecked}};
}

}  // namespace
}  // namespace weir::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<weir::fuzz::Table> tables = weir::fuzz::tables();
  return weir::fuzz::check_format(tables, data, size);
}
