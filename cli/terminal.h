#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::cli {

/// Whether stderr can show a progress line.
bool can_redraw();
std::size_t terminal_width();

/// Writes a result to stdout. Throws PermanentError if that fails.
void print(std::string_view text);

/// Rows as aligned lines. Columns before `first_number` are flush left, the others flush right.
std::string as_table(const std::vector<std::vector<std::string>>& rows, std::size_t first_number);

/// "512 B", "1.5 MiB".
std::string size_text(std::uint64_t bytes);
/// "2026-01-31 12:00:00.000", in UTC.
std::string time_text(std::int64_t epoch_millis);

}  // namespace weir::cli
