#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "connectors/formats/csv/settings.h"

namespace weir::csv {

/// Cuts a message into cells, and takes away their quotes and escapes.
class Splitter {
 public:
  /// `settings` must outlive it. Cells after the first `most_cells` are only counted.
  Splitter(const Settings& settings, std::size_t most_cells);

  /// False if the message is malformed. One that is only comments has no cells.
  bool split(std::string_view message);

  /// These last until the next call, and no longer than the message.
  const std::vector<std::string_view>& cells() const { return cells_; }
  std::size_t count() const { return count_; }
  const std::string& fault() const { return fault_; }

 private:
  /// These take one cell from the start of `rest`, and leave what follows it.
  bool take_plain(std::string_view& rest);
  bool take_quoted(std::string_view& rest);
  /// Moves what the escape at the start of `rest` stands for to unescaped_.
  bool take_escape(std::string_view& rest);
  /// The cell is what unescaped_ holds from `start` on, and then `tail`.
  std::string_view joined(std::size_t start, std::string_view tail);
  void add_cell(std::string_view cell) {
    if (++count_ <= most_cells_) cells_.push_back(cell);
  }
  bool fail(std::string_view cause);

  const Settings& settings_;
  std::size_t most_cells_;
  /// The bytes at which a cell without quotes may end, or an escape begin.
  std::array<bool, 256> is_special_{};
  std::vector<std::string_view> cells_;
  std::size_t count_ = 0;
  ByteBuffer unescaped_;
  std::string fault_;
};

/// TextLayout::find_end. A line ends in LF, CRLF or CR.
std::size_t find_row_end(std::string_view text, bool is_all, const Settings& settings);

}  // namespace weir::csv
