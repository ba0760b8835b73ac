#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"

namespace weir::sql {

/// A position in a script, in bytes from its start.
using Offset = std::size_t;

/// A fault at a known place in the script. The message is the cause alone.
class SqlError : public UsageError {
 public:
  SqlError(Offset offset, const std::string& cause) : UsageError(cause), offset_(offset) {}

  Offset offset() const { return offset_; }

 private:
  Offset offset_;
};

/// Refuses valid Flink SQL that Weir does not run: "<what> is not supported yet".
[[noreturn]] void fail_unsupported(Offset offset, std::string_view what);

/// "FILE:LINE:COLUMN: cause", the source line, and a line with a caret under the place. Columns
/// count characters. A long line is cut around the place, and secret values are masked.
std::string render_diagnostic(std::string_view file_name, std::string_view text,
                              const SqlError& error);

}  // namespace weir::sql
