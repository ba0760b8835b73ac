#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime/data/decimal.h"
#include "runtime/data/items.h"
#include "runtime/data/row_batch.h"
#include "runtime/data/temporal.h"

// Types and values for round trips through a format.

namespace weir {

/// One of the types of `leaves`, inside at most `levels` of ARRAY, MAP and ROW.
inline DataType random_type(const Schema& leaves, int levels, std::mt19937_64& random) {
  const std::size_t kind = levels == 0 ? 0 : random() % 7;
  if (kind == 0) return leaves[random() % leaves.size()].type;
  if (kind < 3) return DataType::array(random_type(leaves, levels - 1, random));
  if (kind < 5) return DataType::map(DataType::string(), random_type(leaves, levels - 1, random));
  Schema fields(1 + (random() % 4));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i] = {"f\"é" + std::to_string(i), random_type(leaves, levels - 1, random)};
  }
  return DataType::row(std::move(fields));
}

inline void append_random_scalar(Column& column, const DataType& type, std::mt19937_64& random) {
  constexpr std::array kPieces = {"a", "b c", "\"", "\\",   "\n", "\x01",
                                  "é", "€",   "😀", "\x7F", "/"};
  const auto wide =
      static_cast<Int128>((UInt128{random()} << 64 | random()) >> (1 + random() % 127));
  const Int128 any = random() % 2 == 0 ? wide : -wide;
  if (type.storage() == Storage::kBytes) {
    std::string text;
    for (std::size_t left = random() % 40; left > 0; --left) {
      text += type.is_text() ? kPieces[random() % kPieces.size()]
                             : std::string(1, static_cast<char>(random()));
    }
    column.append_bytes(text);
  } else if (type.is_floating()) {
    const double value = type.id == TypeId::kFloat
                             ? std::bit_cast<float>(static_cast<std::uint32_t>(random()))
                             : std::bit_cast<double>(random());
    column.append(std::isnan(value) ? INFINITY : value);
  } else if (type.is_timestamp()) {
    column.append(truncate_fraction(any % make_timestamp(kMinDate, 0), type.precision));
  } else if (type.id == TypeId::kDecimal) {
    column.append(any % power_of_ten(type.precision));
  } else if (type.id == TypeId::kBoolean) {
    column.append(static_cast<std::uint8_t>(any > 0));
  } else if (type.id == TypeId::kInt) {
    column.append(std::int64_t{static_cast<std::int32_t>(any)});
  } else if (type.id == TypeId::kDate) {
    column.append(static_cast<std::int64_t>(any % kMinDate));
  } else if (type.id == TypeId::kTime) {
    column.append(
        static_cast<std::int64_t>(truncate_fraction(wide % kNanosPerDay, type.precision)));
  } else {
    column.append(static_cast<std::int64_t>(any));
  }
}

/// Not NULL itself, but it may hold NULLs.
inline void append_random_value(Column& column, const DataType& type, std::mt19937_64& random) {
  if (!type.is_nested()) return append_random_scalar(column, type, random);
  ByteBuffer& value = column.unfinished_bytes();
  std::set<std::string> keys;
  const std::size_t count = type.id == TypeId::kRow ? type.children->size() : random() % 4;
  for (std::size_t i = 0; i < count; ++i) {
    if (type.id == TypeId::kMap) {
      Column key(Storage::kBytes);
      append_random_scalar(key, DataType::string(), random);
      if (!keys.emplace(key.bytes(0)).second) continue;
      append_item(item_at(key, 0), value);
    }
    const DataType& child = type.id == TypeId::kRow ? type.child(i) : type.children->back().type;
    Column item(child.storage());
    append_random_value(item, child, random);
    append_item(random() % 6 == 0 ? Item() : item_at(item, 0), value);
  }
  column.finish_bytes();
}

/// One value in eight is NULL.
inline std::vector<ColumnPtr> random_columns(const Schema& schema, std::size_t rows,
                                             std::mt19937_64& random) {
  std::vector<ColumnPtr> columns;
  for (const Field& field : schema) {
    Column column(field.type.storage());
    for (std::size_t row = 0; row < rows; ++row) {
      if (random() % 8 == 0) {
        column.append_null();
      } else {
        append_random_value(column, field.type, random);
      }
    }
    columns.push_back(share(std::move(column)));
  }
  return columns;
}

}  // namespace weir
