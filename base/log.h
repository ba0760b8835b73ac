#pragma once

#include <string>
#include <string_view>

/// The process's log, on stderr; safe from any thread. A message is always one line, since its
/// control characters are escaped.
namespace weir::log {

void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

/// Keeps `line` on the terminal, below the log, until the next call. An empty one removes it.
/// It must fit the terminal's width.
void set_status_line(std::string line);

}  // namespace weir::log
