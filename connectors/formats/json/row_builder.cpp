#include "connectors/formats/json/row_builder.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace weir::json {

RowBuilder::RowBuilder(const Schema& schema, std::vector<std::size_t> wanted, Settings settings)
    : settings_(std::move(settings)),
      wanted_(std::move(wanted)),
      usual_bytes_(wanted_.size()),
      near_names_(schema) {
  for (const Field& field : schema) {
    slots_.push_back({.field = field,
                      .name = NamePattern(field.name),
                      .takes_text = field.type.is_text(),
                      .takes_integers = field.type.is_integer(),
                      .range = integer_range(field.type.id)});
  }
  for (Slot& slot : slots_) slots_by_name_.emplace(slot.field.name, &slot);
}

void RowBuilder::begin_batch(std::size_t messages) {
  batch_ = {};
  batch_.message_of_row.reserve(messages);
  batch_.columns.reserve(wanted_.size());
  for (std::size_t i = 0; i < wanted_.size(); ++i) {
    Slot& slot = slots_[wanted_[i]];
    slot.column = &batch_.columns.emplace_back(slot.field.type.storage());
    slot.column->reserve(messages, messages * (usual_bytes_[i] + usual_bytes_[i] / 8 + 1));
  }
}

DecodedRows RowBuilder::finish_batch() {
  // One huge value must not make the next batch reserve as much for each of its messages.
  constexpr std::size_t kLargestUsualBytes = 1024;
  if (const std::size_t rows = batch_.message_of_row.size(); rows > 0) {
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      usual_bytes_[i] = std::min(batch_.columns[i].byte_size() / rows, kLargestUsualBytes);
    }
  }
  warn_of_near_names();
  return std::move(batch_);
}

void RowBuilder::warn_of_near_names() {
  for (std::size_t i = 0; i < slots_.size() && near_names_.is_watching(); ++i) {
    if (slots_[i].seen_in != 0) near_names_.saw_declared(i);
  }
  near_names_.warn();
  for (auto& [fields, watch] : nested_near_names_) watch.warn();
}

NearNameWatch& RowBuilder::nested_watch(const ValuePath& path, const DataType& row) {
  const auto found = nested_near_names_.find(row.children);
  if (found != nested_near_names_.end()) return found->second;
  return nested_near_names_.try_emplace(row.children, *row.children, path.text()).first->second;
}

std::size_t RowBuilder::memory() const {
  std::size_t bytes = batch_.message_of_row.size() * sizeof(RowIndex);
  for (const Column& column : batch_.columns) {
    bytes += column.byte_size();
    if (column.storage() == Storage::kBytes) bytes += column.size() * sizeof(std::size_t);
  }
  return bytes;
}

void RowBuilder::check_growth(std::size_t memory_before) {
  if (memory() - memory_before <= kMaxMessageBytes) return;
  spoil_message(fmt::format("the rows of the array take more than {} MiB", kMaxMessageBytes >> 20));
}

void RowBuilder::roll_back(const Mark& mark) {
  for (Column& column : batch_.columns) column.truncate(mark.rows);
  batch_.message_of_row.resize(mark.rows);
  batch_.rejections.resize(mark.rejections);
  batch_.ignored_messages = mark.ignored_messages;
  batch_.ignored_values = mark.ignored_values;
}

void RowBuilder::reject(RowIndex message, std::string cause) {
  if (settings_.ignore_parse_errors) {
    ++batch_.ignored_messages;
    ignored_.note("JSON", [&] { return cause; });
  } else {
    batch_.rejections.push_back({message, std::move(cause)});
  }
}

void RowBuilder::spoil_message(std::string cause) {
  if (cause_.empty()) cause_ = std::move(cause);
}

RowBuilder::Slot* RowBuilder::find_slot(std::string_view name) {
  const auto found = slots_by_name_.find(name);
  if (found == slots_by_name_.end()) {
    if (is_sample()) near_names_.saw_unknown(name);
    return nullptr;
  }
  *prediction_ = found->second;
  return found->second;
}

void RowBuilder::set(Slot& slot, const Token& token) {
  const DataType& type = slot.field.type;
  if (token.kind != Token::Kind::kNull) {
    const Mismatch mismatch = append_value(*slot.column, type, token, settings_.timestamps);
    if (mismatch == Mismatch::kNone) return;
    refuse_value({.name = slot.field.name}, mismatch, type, token);
  }
  slot.column->append_null();
  saw_null_ = saw_null_ || !type.nullable;
}

void RowBuilder::complete_row() {
  saw_null_ = false;
  const std::size_t row = batch_.message_of_row.size();
  for (const Slot& slot : slots_) {
    const bool missing = slot.seen_in != row_serial_;
    if (missing && slot.column != nullptr) slot.column->append_null();
    // NOT NULL holds only for the columns that the query uses.
    const bool is_required = slot.column != nullptr && !slot.field.type.nullable;
    if (!is_required && !settings_.fail_on_missing_field) continue;
    const ValuePath path{.name = slot.field.name};
    if (missing) {
      check_missing(path, slot.field.type);
    } else if (is_required && slot.column->is_null(row)) {
      check_null(path, slot.field.type);
    }
  }
}

void RowBuilder::refuse_value(const ValuePath& path, Mismatch mismatch, const DataType& type,
                              const Token& token) {
  const auto cause = [&] { return path.complain(describe(mismatch, type, token, settings_)); };
  if (settings_.ignore_parse_errors) {
    ++batch_.ignored_values;
    ignored_.note("JSON", cause);
  } else if (!is_spoilt()) {
    spoil_message(cause());
  }
}

void RowBuilder::check_missing(const ValuePath& path, const DataType& type) {
  if (settings_.fail_on_missing_field) {
    spoil_message(path.complain("the field is missing"));
  } else if (!type.nullable) {
    spoil_message(path.complain("the field is missing, but the column is NOT NULL"));
  }
}

void RowBuilder::check_null(const ValuePath& path, const DataType& type) {
  if (type.nullable) return;
  spoil_message(path.complain("the value is null, but the column is NOT NULL"));
}

}  // namespace weir::json
