#include "sql/planner/option_errors.h"

#include <ranges>

#include "base/text.h"
#include "sql/parser/secrets.h"

namespace weir::sql {

std::string without_variables(std::string message, std::span<const ast::Option> options) {
  for (const ast::Option& option : options) {
    if (!option.template_text) continue;
    const std::string written = quote(*option.template_text);
    replace_all(message, quote(option.value), written);
    for (const char separator : {';', ','}) {
      for (const std::string& part : split_list(option.value, separator)) {
        if (part != option.value) replace_all(message, quote(part), written);
      }
    }
  }
  return message;
}

void rethrow_at_key(const OptionError& error, std::span<const ast::Option> options) {
  for (const ast::Option& option : options | std::views::reverse) {
    if (option.key.text != error.key()) continue;
    throw SqlError(option.key.offset, without_variables(error.what(), {&option, 1}));
  }
}

}  // namespace weir::sql
