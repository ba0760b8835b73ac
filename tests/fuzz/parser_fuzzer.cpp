// Any bytes must parse, or give a SqlError that can be shown.
//
// Sources: sql/parser/*.cpp

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "sql/parser/diagnostic.h"
#include "sql/parser/gaps.h"
#include "sql/parser/parser.h"

namespace weir::sql {
namespace {

/// Names of even length are not set.
std::optional<std::string> variable(const std::string& name) {
  if (name.size() % 2 == 0) return std::nullopt;
  return "it's ${" + name + "}";
}

void show(std::string_view text, const SqlError& error) {
  if (error.offset() > text.size()) throw std::logic_error("a fault lies beyond the script");
  render_diagnostic("job.sql", text, error);
}

void parse(std::string_view text) {
  Gaps gaps;
  try {
    parse_script(text, variable, gaps);
  } catch (const SqlError& error) {
    show(text, error);
  }
  for (const auto& [offset, cause] : gaps.causes()) show(text, SqlError(offset, cause));
}

}  // namespace
}  // namespace weir::sql

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weir::sql::parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
