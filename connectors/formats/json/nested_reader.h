#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "connectors/formats/json/row_builder.h"
#include "connectors/formats/json/token_reader.h"
#include "runtime/data/items.h"

namespace weir::json {

/// Whether the type is nested, and the value at the cursor is the container that goes with it.
inline bool opens(const Cursor& cursor, const DataType& type) {
  return type.is_nested() && cursor.peek() == (type.id == TypeId::kArray ? '[' : '{');
}

/// Turns JSON arrays and objects into ARRAY, MAP and ROW values. It writes items straight to their
/// column as they come, and moves them only if an object has its fields out of order or repeats a
/// key. Reading returns false on a syntax error; other faults go to the RowBuilder.
class NestedReader {
 public:
  explicit NestedReader(TokenReader& tokens) : tokens_(tokens) {}

  /// Sets the slot to the value at the cursor, which opens() its type.
  bool read(Cursor& cursor, int depth, RowBuilder::Slot& slot, RowBuilder& rows);

 private:
  /// A value that is about to be read.
  struct Target {
    const DataType& type;
    ValuePath path;
    /// The number of containers around it.
    int depth;
  };
  using FieldPositions = std::unordered_map<std::string_view, std::size_t>;

  bool read_container(Cursor& cursor, const Target& target);
  bool read_array(Cursor& cursor, const Target& array);
  bool read_map(Cursor& cursor, const Target& map);
  bool read_row(Cursor& cursor, const Target& row);
  /// Reads up to the value of an object's member.
  bool read_name(Cursor& cursor, Token& name);
  /// Appends exactly one item.
  bool read_item(Cursor& cursor, const Target& target);
  /// NULL if the token does not suit. It lasts until the next token is converted.
  Item convert(const Token& token, const Target& target);

  /// The size of `fields` if it has no such name.
  std::size_t find_field(const Schema& fields, std::string_view name);
  /// These tidy the items from byte `start` on. Those of a ROW are for the fields that
  /// arrivals_ lists from `first_arrival` on.
  void finish_map(const Target& map, std::size_t start);
  void finish_row(const Target& row, std::size_t start, std::size_t first_arrival);
  /// Puts items_, which may point there, in place of the bytes from `start` on.
  void rewrite(std::size_t start);

  TokenReader& tokens_;
  std::unordered_map<const Schema*, FieldPositions> positions_;

  // Of the column that is being read.
  RowBuilder* rows_ = nullptr;
  ByteBuffer* out_ = nullptr;
  std::size_t value_start_ = 0;
  /// For each ROW that is open, the fields that it has met so far.
  std::vector<std::size_t> arrivals_;

  /// One for each Storage.
  std::array<Column, 5> scalars_{Column(Storage::kBool), Column(Storage::kInt64),
                                 Column(Storage::kDouble), Column(Storage::kInt128),
                                 Column(Storage::kBytes)};
  Items items_;
  std::vector<bool> is_present_;
  ByteBuffer rewritten_;
};

}  // namespace weir::json
