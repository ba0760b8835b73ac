#include "connectors/formats/csv/decoder.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "connectors/formats/common/ignored_faults.h"
#include "connectors/formats/csv/scalars.h"
#include "connectors/formats/csv/splitter.h"
#include "connectors/formats/json/value_path.h"

namespace weir::csv {
namespace {

using json::ValuePath;

std::size_t count_pieces(std::string_view text, std::string_view delimiter) {
  std::size_t count = 1;
  for (std::size_t at = 0; (at = text.find(delimiter, at)) != std::string_view::npos; ++count) {
    at += delimiter.size();
  }
  return count;
}

class CsvDecoder final : public Decoder {
 public:
  CsvDecoder(Schema schema, std::vector<std::size_t> wanted, Settings settings)
      : schema_(std::move(schema)),
        wanted_(std::move(wanted)),
        settings_(std::move(settings)),
        splitter_(settings_, schema_.size() + 1) {
    for (const Storage storage :
         {Storage::kBool, Storage::kInt64, Storage::kDouble, Storage::kInt128, Storage::kBytes}) {
      items_.emplace_back(storage);
    }
  }

  DecodedRows decode(std::span<const std::string_view> messages) override {
    rows_ = {};
    rows_.message_of_row.reserve(messages.size());
    for (const std::size_t field : wanted_) {
      rows_.columns.emplace_back(schema_[field].type.storage()).reserve(messages.size());
    }
    for (RowIndex message = 0; message < messages.size(); ++message) {
      const std::string_view text = messages[message];
      if (text.data() == nullptr || (text.empty() && schema_.size() != 1)) continue;
      text_ = text;
      const std::size_t ignored_values = rows_.ignored_values;
      const bool is_well_formed = splitter_.split(text);
      if (is_well_formed && splitter_.cells().empty()) continue;
      if (is_well_formed && read_row()) {
        rows_.message_of_row.push_back(message);
        continue;
      }
      for (Column& column : rows_.columns) column.truncate(rows_.message_of_row.size());
      rows_.ignored_values = ignored_values;
      const auto cause = [&] { return is_well_formed ? explain() : splitter_.fault() + advice(); };
      if (settings_.ignore_parse_errors) {
        ++rows_.ignored_messages;
        ignored_.note("CSV", cause);
      } else {
        rows_.rejections.push_back({message, cause()});
      }
    }
    return std::move(rows_);
  }

 private:
  /// These return false, and set fault_, for a bad row.
  bool read_row() {
    const std::vector<std::string_view>& cells = splitter_.cells();
    if (!takes_cell_count()) {
      fault_ = describe_count();
      return false;
    }
    if (cells.size() < schema_.size()) ignored_.note("CSV", [&] { return describe_count(); });
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      const Field& field = schema_[wanted_[i]];
      const ValuePath path{.name = field.name};
      Column& column = rows_.columns[i];
      const bool is_read = wanted_[i] >= cells.size() ? read_missing(field.type, path, column)
                           : field.type.is_nested()
                               ? read_nested(cells[wanted_[i]], field.type, path, column)
                               : read_value(cells[wanted_[i]], field.type, path, column);
      if (!is_read) return false;
    }
    return true;
  }

  bool takes_cell_count() const {
    const std::size_t count = splitter_.count();
    if (count < schema_.size()) {
      return settings_.ignore_parse_errors && !settings_.fail_on_missing_cells;
    }
    return count == schema_.size() || settings_.ignore_extra_cells ||
           (settings_.allow_trailing_delimiter && count == schema_.size() + 1 &&
            trim(splitter_.cells().back()).empty());
  }

  bool read_value(std::string_view text, const DataType& type, const ValuePath& path,
                  Column& column) {
    if (is_null_text(text)) return read_null(type, path, column);
    const std::optional<std::string> mismatch = read_scalar(text, type, column);
    if (!mismatch) return true;
    const auto cause = [&] {
      return path.complain(text.empty() ? *mismatch +
                                              "; an empty cell is NULL only if the option "
                                              "'null-literal' of 'csv' is ''"
                                        : *mismatch);
    };
    if (settings_.ignore_parse_errors) {
      ignored_.note("CSV", cause);
      return read_missing(type, path, column);
    }
    fault_ = cause();
    return false;
  }

  bool read_nested(std::string_view text, const DataType& type, const ValuePath& path,
                   Column& column) {
    const bool is_row = type.id == TypeId::kRow;
    const bool is_blank = trim(text).empty();
    if (is_row && (is_blank || is_null_text(text))) return read_null(type, path, column);
    const std::string& delimiter = settings_.element_delimiter;
    const std::size_t pieces = is_blank ? 0 : count_pieces(text, delimiter);
    const std::size_t count = is_row ? type.children->size() : pieces;
    if (count != pieces && !settings_.ignore_parse_errors) {
      fault_ = path.complain(quote(text, 60) + " has " + count_of(pieces, "field") +
                             ", but the ROW has " + std::to_string(count));
      return false;
    }
    rows_.ignored_values += pieces - std::min(count, pieces);
    ByteBuffer& out = column.unfinished_bytes();
    const std::size_t start = out.size();
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view piece = text.substr(0, text.find(delimiter));
      text.remove_prefix(std::min(piece.size() + delimiter.size(), text.size()));
      const Field& child = (*type.children)[child_at(type, i)];
      const ValuePath inner = is_row ? path.field(child.name) : path.element(i + 1);
      Column& item = items_[std::to_underlying(child.type.storage())];
      item.truncate(0);
      if (!(i < pieces ? read_value(piece, child.type, inner, item)
                       : read_missing(child.type, inner, item))) {
        return false;
      }
      append_item(item_at(item, 0), out);
      if (out.size() - start > kMaxBytes) {
        fault_ =
            path.complain("the value takes more than " + std::to_string(kMaxBytes >> 20) + " MiB");
        return false;
      }
    }
    column.finish_bytes();
    return true;
  }

  bool read_missing(const DataType& type, const ValuePath& path, Column& column) {
    ++rows_.ignored_values;
    return read_null(type, path, column);
  }

  bool read_null(const DataType& type, const ValuePath& path, Column& column) {
    if (!type.nullable) {
      fault_ = path.complain("the value is NULL, but its type is NOT NULL");
      return false;
    }
    column.append_null();
    return true;
  }

  bool is_null_text(std::string_view text) const {
    return text == settings_.null_literal || (settings_.empty_is_null && text.empty());
  }

  /// Why the row that was just split is bad.
  std::string explain() const {
    const auto names = [](std::string_view cell, const Field& field) {
      return equals_ignore_case(trim(cell), field.name);
    };
    if (!std::ranges::equal(splitter_.cells(), schema_, names)) return fault_;
    return "this is a header, which names the columns. Only one that begins a file is skipped; see "
           "'csv.ignore-first-line'";
  }

  std::string describe_count() const {
    return "the row has " + count_of(splitter_.count(), "cell") + ", but the table has " +
           count_of(schema_.size(), "column") + advice();
  }

  /// Names an option under which the message would have a cell for each column, if there is one.
  std::string advice() const {
    if (schema_.size() == 1) return "";
    const auto fits = [&](const Settings& other) {
      Splitter splitter(other, 0);
      return splitter.split(text_) && splitter.count() == schema_.size();
    };
    Settings other = settings_;
    for (const std::string_view delimiter : {",", ";", "\t", "|"}) {
      other.delimiter = delimiter;
      if (text_.starts_with("sep=") ? text_.substr(4) == delimiter : fits(other)) {
        return "; for cells with " + quote(delimiter) +
               " between them, set the option 'field-delimiter' of 'csv'";
      }
    }
    other.delimiter = settings_.delimiter;
    other.trim_spaces = true;
    if (fits(other)) return "; for a space before a quote, set the option 'trim-spaces' of 'csv'";
    if (splitter_.count() <= schema_.size()) return "";
    return "; to drop the last cells, set the option 'ignore-trailing-unmappable' of 'csv'";
  }

  const Schema schema_;
  const std::vector<std::size_t> wanted_;
  const Settings settings_;
  Splitter splitter_;
  DecodedRows rows_;
  std::string fault_;
  /// The message that is being read.
  std::string_view text_;
  IgnoredFaults ignored_;
  /// Room for one item of a nested value, by its Storage.
  std::vector<Column> items_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                                      const Settings& settings) {
  return std::make_unique<CsvDecoder>(schema, wanted, settings);
}

}  // namespace weir::csv
