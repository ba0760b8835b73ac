#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/common/near_names.h"
#include "connectors/formats/csv/settings.h"

namespace weir::csv {

/// Finds the line of a file that names the columns. Any thread may use it.
class HeaderFinder {
 public:
  /// `ignores_first_line` is the option of that name, if it is set.
  HeaderFinder(Schema schema, Settings settings, std::optional<bool> ignores_first_line);

  /// As TextLayout::count_header.
  std::size_t count_header(std::span<const std::string_view> lines, const std::string& file);

 private:
  /// How the cells of a line compare with the names of the columns.
  struct Likeness {
    std::size_t in_place = 0;
    std::size_t misplaced = 0;
    /// Names the first that is misplaced.
    std::string complaint;
  };

  /// The same, going by the first line that has cells.
  std::size_t count_opening(std::span<const std::string_view> lines, const std::string& file);
  Likeness compare(std::span<const std::string_view> cells) const;
  /// A table's files tend to be alike, so only one is named.
  void warn_once(const std::string& file, const std::string& what);

  const Schema schema_;
  const Settings settings_;
  const std::optional<bool> ignores_first_line_;
  std::vector<FoldedName> names_;
  std::atomic<bool> has_warned_ = false;
  std::atomic<bool> has_warned_of_title_ = false;
};

}  // namespace weir::csv
