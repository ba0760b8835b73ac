#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "connectors/formats/json/value_path.h"
#include "connectors/formats/protobuf/mapping.h"
#include "connectors/formats/protobuf/wire.h"

namespace weir::protobuf {

/// The bytes of a message. A message field that occurs several times is the merger of those parts.
/// They are in the order of their addresses.
using Parts = std::span<const std::string_view>;

/// Finds the wanted fields in one message after another, in a single pass and in constant memory.
class FieldIndex {
 public:
  /// Where a field is in the present message.
  struct Entry {
    const FieldType* field = nullptr;
    /// Null for a field that is only watched, as it is required or may displace a wanted one.
    const Mapping* mapping = nullptr;
    /// For a wanted message field, one index: that of its own fields.
    std::vector<FieldIndex> inner;

    std::size_t occurrences = 0;
    /// If there are any: the last one's value, and the bytes that span them all.
    WireValue last;
    const char* begin = nullptr;
    const char* end = nullptr;
  };

  FieldIndex(const MessageType& type, std::span<const Mapping* const> wanted);

  /// `path` is that of the message, and null for the outermost. No parts at all stand for an absent
  /// message, which lacks even its required fields. Throws WireError and BadMessage.
  void scan(Parts parts, const json::ValuePath* path);

  /// In the order in which they were asked for.
  std::span<Entry> wanted() { return {entries_.data(), wanted_count_}; }

  /// Calls `visit` with each WireField of an entry that occurs.
  template <typename Visit>
  void for_each_occurrence(const Entry& entry, Visit visit) const {
    for (const std::string_view part : parts_) {
      const char* const begin = std::max(part.data(), entry.begin);
      const char* const end = std::min(part.data() + part.size(), entry.end);
      if (begin >= end) continue;
      for (WireReader reader({begin, end}); !reader.at_end();) {
        const WireField field = reader.field();
        if (field.number == entry.field->number) visit(field);
      }
    }
  }

 private:
  Entry* find(std::uint32_t number);
  void note(const WireField& found, const char* begin, const char* end,
            const json::ValuePath* path);

  const MessageType* type_;
  /// The wanted ones come first.
  std::vector<Entry> entries_;
  std::size_t wanted_count_;
  bool has_required_ = false;
  /// Places in entries_: a table by number for the low numbers, and sorted pairs for the rest.
  std::vector<std::uint32_t> low_numbers_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> high_numbers_;
  /// For each oneof, the field that it holds.
  std::vector<Entry*> chosen_;
  Parts parts_;
};

}  // namespace weir::protobuf
