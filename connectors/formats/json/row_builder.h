#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "connectors/formats/common/ignored_faults.h"
#include "connectors/formats/common/near_names.h"
#include "connectors/formats/json/name_pattern.h"
#include "connectors/formats/json/settings.h"
#include "connectors/formats/json/value_path.h"
#include "connectors/formats/json/values.h"
#include "runtime/data/number_text.h"
#include "runtime/table/format.h"

namespace weir::json {

/// Builds a batch's columns from the fields that a scanner finds, and decides what becomes of a
/// message whose values do not suit the schema. Calls nest as the data does: a batch has messages,
/// a message has rows, and a row has fields in any order.
class RowBuilder {
 public:
  /// A field of the schema.
  struct Slot {
    Field field;
    NamePattern name;
    /// Null if the query does not use the field.
    Column* column = nullptr;
    /// Whether the column takes strings as they are, or integers within `range`.
    bool takes_text = false;
    bool takes_integers = false;
    IntegerRange range;
    /// The last row that had the field, by row_serial_.
    std::uint64_t seen_in = 0;
    /// The field that followed it last time. Messages mostly repeat their order of fields.
    Slot* successor = nullptr;
  };

  /// A state to go back to.
  struct Mark {
    std::size_t rows = 0;
    std::size_t rejections = 0;
    std::size_t ignored_messages = 0;
    std::size_t ignored_values = 0;
  };

  RowBuilder(const Schema& schema, std::vector<std::size_t> wanted, Settings settings);
  RowBuilder(const RowBuilder&) = delete;
  RowBuilder& operator=(const RowBuilder&) = delete;

  void begin_batch(std::size_t messages);
  DecodedRows finish_batch();

  Mark mark() const {
    return {batch_.message_of_row.size(), batch_.rejections.size(), batch_.ignored_messages,
            batch_.ignored_values};
  }
  void roll_back(const Mark& mark);

  /// Records a message that gives no row because of `cause`.
  void reject(RowIndex message, std::string cause);

  void begin_message(RowIndex message) {
    message_ = message;
    message_start_ = mark();
    cause_.clear();
  }
  /// Has finish_message() reject the message. The first cause stands.
  void spoil_message(std::string cause);
  bool is_spoilt() const { return !cause_.empty(); }
  void finish_message() {
    if (!cause_.empty()) [[unlikely]] {
      roll_back(message_start_);
      reject(message_, cause_);
    }
  }

  void begin_row() {
    ++row_serial_;
    fields_seen_ = 0;
    prediction_ = &first_;
  }
  void finish_row() {
    if (fields_seen_ != slots_.size() || saw_null_) complete_row();
    batch_.message_of_row.push_back(message_);
  }

  /// About what the batch's columns take. A message of many rows must call check_growth() after
  /// each with what this was before them, since a short `{}` can stand for many columns.
  std::size_t memory() const;
  void check_growth(std::size_t memory_before);

  /// The slot that the next field probably has, or null.
  Slot* predicted_slot() const { return *prediction_; }
  /// The slot of the next field; null if the schema has no such name.
  Slot* find_slot(std::string_view name);

  /// Returns whether the value is needed, in which case one of the setters must give it. Of two
  /// fields with one name, the later counts.
  bool begin_field(Slot& slot) {
    prediction_ = &slot.successor;
    if (slot.seen_in != row_serial_) [[likely]] {
      slot.seen_in = row_serial_;
      ++fields_seen_;
    } else if (slot.column != nullptr) {
      slot.column->truncate(batch_.message_of_row.size());
    }
    return slot.column != nullptr;
  }

  void set(Slot& slot, const Token& token);
  void set_string(Slot& slot, std::string_view text) {
    if (slot.takes_text) {
      slot.column->append_bytes(text);
    } else {
      set(slot, {Token::Kind::kString, text});
    }
  }
  /// For a slot that takes integers. Sets nothing if the value is out of its range.
  static bool try_set_integer(Slot& slot, std::int64_t value) {
    if (value < slot.range.min || value > slot.range.max) return false;
    slot.column->append(value);
    return true;
  }

  // The rules for a value at any depth.
  const Settings& settings() const { return settings_; }
  /// Spoils the message, or counts the value as ignored. The caller puts NULL in its place.
  void refuse_value(const ValuePath& path, Mismatch mismatch, const DataType& type,
                    const Token& token);
  /// Each spoils the message unless the type and the options allow what it names.
  void check_missing(const ValuePath& path, const DataType& type);
  void check_null(const ValuePath& path, const DataType& type);

  /// The watch that should hear of the fields of a ROW; null unless this row is a sample.
  NearNameWatch* watch_for(const ValuePath& path, const DataType& row) {
    return is_sample() ? &nested_watch(path, row) : nullptr;
  }

 private:
  /// Names are watched in the first rows, and then in so few that it costs nothing.
  bool is_sample() const { return row_serial_ < 1024 || row_serial_ % 1024 == 0; }
  NearNameWatch& nested_watch(const ValuePath& path, const DataType& row);
  void warn_of_near_names();

  /// Fills in missing fields, and checks the row against NOT NULL.
  void complete_row();

  Settings settings_;
  std::vector<Slot> slots_;
  std::vector<std::size_t> wanted_;
  std::unordered_map<std::string_view, Slot*> slots_by_name_;
  /// For each wanted column, how many bytes a message gave it in the last batch.
  std::vector<std::size_t> usual_bytes_;

  NearNameWatch near_names_;
  std::unordered_map<const Schema*, NearNameWatch> nested_near_names_;
  IgnoredFaults ignored_;

  DecodedRows batch_;

  RowIndex message_ = 0;
  Mark message_start_;
  /// Empty unless the message is spoilt.
  std::string cause_;

  /// Counts the rows ever begun, so that no slot needs clearing between rows.
  std::uint64_t row_serial_ = 0;
  std::size_t fields_seen_ = 0;
  /// Whether a NOT NULL column may have been given a null.
  bool saw_null_ = false;
  Slot* first_ = nullptr;
  /// Points to first_, or to the successor of the field before.
  Slot** prediction_ = &first_;
};

}  // namespace weir::json
