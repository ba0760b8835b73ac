#include "connectors/formats/csv/header.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "connectors/formats/csv/splitter.h"

namespace weir::csv {
namespace {

constexpr std::size_t kMostCells = 20'000;
constexpr std::size_t kLongestName = 1000;
constexpr std::size_t kMostTitleLines = 10;

}  // namespace

HeaderFinder::HeaderFinder(Schema schema, Settings settings, std::optional<bool> ignores_first_line)
    : schema_(std::move(schema)),
      settings_(std::move(settings)),
      ignores_first_line_(ignores_first_line) {
  for (const Field& column : schema_) names_.emplace_back(column.name);
}

std::size_t HeaderFinder::count_header(std::span<const std::string_view> lines,
                                       const std::string& file) {
  if (lines.empty() || ignores_first_line_ == false) return 0;
  const std::size_t count = count_opening(lines, file);
  // Among columns of text, a title and the header below it would pass for rows.
  Splitter splitter(settings_, schema_.size());
  for (std::size_t line = count;
       line < std::min(lines.size(), kMostTitleLines) && schema_.size() > 1; ++line) {
    if (splitter.split(lines[line]) && compare(splitter.cells()).in_place == schema_.size() &&
        !has_warned_of_title_.exchange(true)) {
      log::warn(
          fmt::format("Row {} of {} names the columns, but only a header that begins a file is "
                      "skipped. Remove the lines above it",
                      line + 1, file));
    }
  }
  return count;
}

std::size_t HeaderFinder::count_opening(std::span<const std::string_view> lines,
                                        const std::string& file) {
  // Spreadsheets may begin with a line that tells their delimiter.
  const std::size_t first = lines[0] == "sep=" + settings_.delimiter ? 1 : 0;
  const bool is_announced = ignores_first_line_.has_value();

  Splitter splitter(settings_, kMostCells);
  std::size_t line = first;
  Likeness likeness;
  for (; line < lines.size() && splitter.split(lines[line]); ++line) {
    if (lines[line].empty() || splitter.count() == 0) continue;
    likeness = compare(splitter.cells());
    break;
  }
  const std::size_t named = likeness.in_place + likeness.misplaced;
  if (likeness.misplaced > 0) {
    if (named == schema_.size()) {
      throw PermanentError(
          "its header " + likeness.complaint +
          ". Cells are read by position, so declare the file's columns in the "
          "file's order" +
          (is_announced ? "" : ". If that line is a row, set 'csv.ignore-first-line' to 'false'"));
    }
    if (is_announced) warn_once(file, likeness.complaint + ". Cells are read by position");
  }
  // A lone word could as well be a value.
  const bool is_unmistakable = schema_.size() > 1 || !schema_[0].type.is_text();
  if (named == schema_.size() && (is_announced || is_unmistakable)) {
    if (!is_announced) {
      warn_once(file,
                "names the columns, so it is skipped, as in any other file. Set "
                "'csv.ignore-first-line' to say whether the files have a header");
    }
    return line + 1;
  }
  if (is_announced) return std::min(first + 1, lines.size());
  if (2 * named >= schema_.size()) {
    warn_once(file,
              "looks like a header, but is read as a row. Set 'csv.ignore-first-line' to say "
              "whether the files have a header");
  }
  return first;
}

HeaderFinder::Likeness HeaderFinder::compare(std::span<const std::string_view> cells) const {
  std::vector<FoldedName> found;
  found.reserve(cells.size());
  for (const std::string_view cell : cells) found.emplace_back(cell.substr(0, kLongestName));
  Likeness likeness;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (column < found.size() && found[column] == names_[column]) {
      ++likeness.in_place;
    } else if (const auto cell = std::ranges::find(found, names_[column]); cell != found.end()) {
      if (likeness.misplaced++ > 0) continue;
      const std::size_t position = cell - found.begin();
      likeness.complaint =
          fmt::format("has {} as cell {}, but {} is column {} of the table", quote(cells[position]),
                      position + 1, quote(schema_[column].name), column + 1);
    }
  }
  return likeness;
}

void HeaderFinder::warn_once(const std::string& file, const std::string& what) {
  if (!has_warned_.exchange(true)) log::warn("The first line of " + file + " " + what);
}

}  // namespace weir::csv
