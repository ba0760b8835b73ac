// Sources: connectors/formats/raw/*.cpp

#include <vector>

#include "connectors/formats/raw/raw_format.h"
#include "tests/fuzz/format_check.h"

namespace weir::fuzz {
namespace {

std::vector<Table> tables() {
  const auto format = raw::make_format();
  std::vector<Table> all;
  for (const char* charset :
       {"UTF-8", "US-ASCII", "ISO-8859-1", "UTF-16", "UTF-16BE", "UTF-16LE"}) {
    all.push_back({*format, {{"v", DataType::string()}}, {{"charset", charset}}});
  }
  for (const Field& column : scalar_columns()) {
    if (column.type.id > TypeId::kDouble && !column.type.is_binary()) continue;
    all.push_back({*format, {column}});
    all.push_back({*format, {column}, {{"endianness", "little-endian"}}});
  }
  return all;
}

}  // namespace
}  // namespace weir::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<weir::fuzz::Table> tables = weir::fuzz::tables();
  return weir::fuzz::check_format(tables, data, size);
}
