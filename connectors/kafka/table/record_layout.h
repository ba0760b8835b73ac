#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/sink/sink_config.h"
#include "connectors/kafka/source/record_decoder.h"
#include "runtime/table/plugins.h"

namespace weir::kafka {

/// Which of a table's columns go into a record's key and value, and in what formats. It refers to
/// the table and the plugins; the factories that it makes do not.
class RecordLayout {
 public:
  /// With kUpsert, the record's key is the table's primary key. Throws UsageError.
  RecordLayout(const Table& table, const Plugins& plugins,
               ChangelogMode changelog = ChangelogMode::kAppend);

  /// The key of the option that names the format of a table's values.
  static std::string value_format_key(const Table& table, ChangelogMode changelog);

  /// What the table's records can say of rows.
  ChangelogMode changelog() const {
    return is_upsert_ ? ChangelogMode::kUpsert : value_.format->changelog();
  }
  /// The full keys of the options that the formats take.
  std::vector<std::string> format_option_keys() const;
  /// For a plan: the formats, their options and their fields.
  std::string to_string() const;

  /// Decodes the table's `columns`, in that order.
  std::function<std::unique_ptr<RecordDecoder>()> plan_decoder(
      const std::vector<std::size_t>& columns) const;
  std::function<std::unique_ptr<RecordEncoder>()> plan_encoder() const;

 private:
  /// The key or the value.
  struct Part {
    const Format* format = nullptr;
    std::string format_name;
    /// Such as "key.json.".
    std::string option_prefix;
    /// Indexes into the table's columns, and what they are called on the wire.
    std::vector<std::size_t> columns;
    Schema schema;
  };

  Part part_for(const std::string& format_key, const Plugins& plugins) const;
  /// Its place after the value's fields, if the column is metadata of the value's format.
  std::optional<std::size_t> format_metadata_of(const TableColumn& column) const;
  void choose_key_columns(bool value_excludes_key);
  std::vector<std::size_t> listed_key_columns() const;
  OptionReader options_of(const Part& part) const {
    return OptionReader(table_.options, part.option_prefix);
  }

  const Table& table_;
  const bool is_upsert_;
  Part value_;
  std::optional<Part> key_;
};

}  // namespace weir::kafka
