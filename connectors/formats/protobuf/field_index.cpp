#include "connectors/formats/protobuf/field_index.h"

#include <limits>
#include <string>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/protobuf/bad_message.h"

namespace weir::protobuf {
namespace {

using json::ValuePath;

constexpr std::uint32_t kLowNumbers = 2048;
constexpr std::uint32_t kNowhere = std::numeric_limits<std::uint32_t>::max();

FieldIndex index_of_children(const Mapping& mapping) {
  std::vector<const Mapping*> children;
  children.reserve(mapping.children.size());
  for (const Mapping& child : mapping.children) children.push_back(&child);
  return {*mapping.field->message, children};
}

/// Numbers may come packed or not, whatever the field's declaration says.
bool may_come_as(const FieldType& field, WireType type) {
  return type == field.wire_type ||
         (field.is_repeated && type == WireType::kDelimited && field.message == nullptr);
}

[[noreturn]] void reject_wire_type(const FieldType& field, WireType type, const ValuePath* parent) {
  const ValuePath path{.parent = parent, .name = field.name};
  throw BadMessage(path.complain(
      fmt::format("field {} holds {}, which is no {}: the message was written with another schema",
                  field.number, name_of(type), field.type_name)));
}

}  // namespace

FieldIndex::FieldIndex(const MessageType& type, std::span<const Mapping* const> wanted)
    : type_(&type), wanted_count_(wanted.size()), chosen_(type.oneofs.size()) {
  for (const Mapping* mapping : wanted) {
    Entry& entry = entries_.emplace_back(Entry{.field = mapping->field, .mapping = mapping});
    if (entry.field->message != nullptr) entry.inner.push_back(index_of_children(*mapping));
  }
  for (const FieldType& field : type.fields) {
    has_required_ = has_required_ || field.is_required;
    if ((field.is_required || field.oneof) &&
        !std::ranges::contains(wanted, &field, &Mapping::field)) {
      entries_.push_back({.field = &field});
    }
  }
  for (std::uint32_t place = 0; place < entries_.size(); ++place) {
    const std::uint32_t number = entries_[place].field->number;
    if (number >= kLowNumbers) {
      high_numbers_.emplace_back(number, place);
      continue;
    }
    if (number >= low_numbers_.size()) low_numbers_.resize(number + 1, kNowhere);
    low_numbers_[number] = place;
  }
  std::ranges::sort(high_numbers_);
}

inline FieldIndex::Entry* FieldIndex::find(std::uint32_t number) {
  if (number < low_numbers_.size()) {
    return low_numbers_[number] == kNowhere ? nullptr : &entries_[low_numbers_[number]];
  }
  const auto found = std::ranges::lower_bound(high_numbers_, std::pair(number, 0U));
  return found != high_numbers_.end() && found->first == number ? &entries_[found->second]
                                                                : nullptr;
}

inline void FieldIndex::note(const WireField& found, const char* begin, const char* end,
                             const ValuePath* path) {
  Entry* const entry = find(found.number);
  if (entry == nullptr) return;
  const FieldType& field = *entry->field;
  if (!may_come_as(field, found.type)) {
    if (entry->mapping != nullptr) reject_wire_type(field, found.type, path);
    return;
  }
  // A packed run of no numbers adds nothing.
  if (found.type != field.wire_type && found.value.bytes.empty()) return;
  if (field.oneof) {
    Entry* const earlier = std::exchange(chosen_[*field.oneof], entry);
    if (earlier != nullptr && earlier != entry) earlier->occurrences = 0;
  }
  if (entry->occurrences++ == 0) entry->begin = begin;
  entry->end = end;
  entry->last = found.value;
}

void FieldIndex::scan(Parts parts, const ValuePath* path) {
  parts_ = parts;
  for (Entry& entry : entries_) entry.occurrences = 0;
  std::ranges::fill(chosen_, nullptr);
  for (const std::string_view part : parts) {
    for (WireReader reader(part); !reader.at_end();) {
      const char* const begin = reader.position();
      const WireField found = reader.field();
      note(found, begin, reader.position(), path);
    }
  }
  if (!has_required_ || parts.empty()) return;
  for (const Entry& entry : entries_) {
    if (!entry.field->is_required || entry.occurrences > 0) continue;
    const std::string cause = fmt::format("the required field {} of {} is missing",
                                          quote(entry.field->name), type_->name);
    throw BadMessage(path != nullptr ? path->complain(cause) : cause);
  }
}

}  // namespace weir::protobuf
