#include "connectors/console/layouts.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <unicode/uchar.h>

#include "base/text.h"
#include "runtime/data/java_time_text.h"

namespace weir::console {
namespace {

constexpr std::string_view kNull = "<NULL>";
constexpr int kTextWidth = 30;
/// A longer value sticks out of its column, and does not widen it.
constexpr std::size_t kWidestColumn = 60;

std::string_view name_of(RowKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"+I", "-U", "+U", "-D"});
  return kNames[std::to_underlying(kind)];
}

/// How many cells of a terminal printable() text takes.
std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::size_t length = lead < 0x80 ? 1 : utf8_character_length(text);
    UChar32 code = lead & (0xFF >> (length + 1));
    for (const char byte : text.substr(1, length - 1)) code = (code << 6) | (byte & 0x3F);
    text.remove_prefix(length);
    if (length == 1) {
      ++width;
    } else if ((U_GET_GC_MASK(code) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) == 0) {
      const std::int32_t kind = u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
      width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
    }
  }
  return width;
}

/// Room for any value of a type of fixed size, and for usual ones of the others.
std::size_t usual_width(const DataType& type) {
  const std::size_t fraction =
      type.precision > 0 ? static_cast<std::size_t>(type.precision) + 1 : 0;
  switch (type.id) {
    case TypeId::kBoolean:
      return 5;
    case TypeId::kTinyInt:
      return 4;
    case TypeId::kSmallInt:
      return 6;
    case TypeId::kInt:
      return 11;
    case TypeId::kFloat:
      return 15;
    case TypeId::kDouble:
      return 24;
    case TypeId::kDecimal:
      return std::max(type.precision, type.scale + 1) + 2;
    case TypeId::kChar:
    case TypeId::kVarchar:
      return std::min(type.precision, kTextWidth);
    case TypeId::kDate:
      return 10;
    case TypeId::kTime:
      return 8 + fraction;
    case TypeId::kTimestamp:
    case TypeId::kTimestampLtz:
      return 19 + fraction;
    case TypeId::kBigInt:
      return 20;
    default:
      return kTextWidth;
  }
}

class LineLayout final : public Layout {
 public:
  LineLayout(Schema schema, std::string prefix, bool escapes_controls)
      : schema_(std::move(schema)), prefix_(std::move(prefix)), escapes_(escapes_controls) {}

  std::string rows(const RowBatch& batch) override {
    std::string text;
    for (std::size_t row = 0; row < batch.size(); ++row) {
      text.append(prefix_).append(name_of(batch.kind(row))).push_back('[');
      for (std::size_t i = 0; i < schema_.size(); ++i) {
        const Column& column = batch.column(i);
        if (i > 0) text += ", ";
        if (column.is_null(row)) {
          text += "null";
        } else if (schema_[i].type.id == TypeId::kBoolean) {
          text += to_lower(column.bytes(row));
        } else if (schema_[i].type.id == TypeId::kTimestamp ||
                   schema_[i].type.id == TypeId::kTime) {
          text += as_java_time_text(std::string(column.bytes(row)));
        } else if (escapes_) {
          text += printable(column.bytes(row));
        } else {
          text += column.bytes(row);
        }
      }
      text += "]\n";
    }
    return text;
  }

 private:
  const Schema schema_;
  const std::string prefix_;
  const bool escapes_;
};

/// Rows are shown as they come, so a column widens when a value needs more room. None is ever cut.
class TableLayout final : public Layout {
 public:
  TableLayout(const Schema& schema, bool shows_kinds) : shows_kinds_(shows_kinds) {
    if (shows_kinds) add_column("op", 0);
    for (const Field& field : schema) {
      add_column(field.name,
                 std::max(usual_width(field.type), field.type.nullable ? kNull.size() : 0));
    }
  }

  std::string rows(const RowBatch& batch) override {
    std::vector<Cell> cells;
    cells.reserve(batch.size() * widths_.size());
    for (std::size_t row = 0; row < batch.size(); ++row) {
      if (shows_kinds_) cells.emplace_back(name_of(batch.kind(row)));
      for (const ColumnPtr& column : batch.columns()) {
        cells.emplace_back(column->is_null(row) ? kNull : column->bytes(row));
      }
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      std::size_t& width = widths_[i % widths_.size()];
      if (cells[i].width <= kWidestColumn) width = std::max(width, cells[i].width);
    }
    std::string text = count_ == 0 ? heading() : "";
    for (std::size_t row = 0; row < batch.size(); ++row) {
      append_line(std::span(cells).subspan(row * widths_.size(), widths_.size()), text);
    }
    count_ += batch.size();
    return text;
  }

  std::string ending() override {
    return (count_ == 0 ? heading() : border()) + "Received a total of " + count_of(count_, "row") +
           "\n";
  }

 private:
  struct Cell {
    explicit Cell(std::string_view value) : text(printable(value)), width(display_width(text)) {}

    std::string text;
    std::size_t width;
  };

  void add_column(std::string_view name, std::size_t width) {
    widths_.push_back(std::max(names_.emplace_back(name).width, width));
  }

  std::string heading() const {
    std::string text = border();
    append_line(names_, text);
    return text + border();
  }

  std::string border() const {
    std::string text;
    for (const std::size_t width : widths_) text.append("+").append(width + 2, '-');
    return text + "+\n";
  }

  void append_line(std::span<const Cell> cells, std::string& text) const {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::size_t padding = widths_[i] - std::min(widths_[i], cells[i].width);
      text.append("|").append(padding + 1, ' ').append(cells[i].text).push_back(' ');
    }
    text += "|\n";
  }

  const bool shows_kinds_;
  std::vector<Cell> names_;
  std::vector<std::size_t> widths_;
  std::uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Layout> make_line_layout(Schema schema, std::string prefix, bool escapes_controls) {
  return std::make_unique<LineLayout>(std::move(schema), std::move(prefix), escapes_controls);
}

std::unique_ptr<Layout> make_table_layout(const Schema& schema, bool shows_kinds) {
  return std::make_unique<TableLayout>(schema, shows_kinds);
}

}  // namespace weir::console
