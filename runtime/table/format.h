#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "runtime/data/changelog.h"
#include "runtime/data/column.h"

namespace weir {

/// A message that could not be read.
struct Rejection {
  std::size_t message = 0;
  /// Names the column where there is one: "column 'price': 12.7 is not a whole number".
  std::string cause;
};

struct DecodedRows {
  /// The wanted columns, in the order they were asked for.
  std::vector<Column> columns;
  /// For each row, the message that held it; never decreasing. A message may hold any number of
  /// rows: a tombstone none, a JSON array several.
  std::vector<RowIndex> message_of_row;
  /// For each row; or empty, if every row is an insert.
  std::vector<RowKind> kinds;
  /// In message order. A rejected message gives no row.
  std::vector<Rejection> rejections;
  /// Messages that the format's own options say to drop, or to keep with a null in place of a
  /// value that could not be read.
  std::size_t ignored_messages = 0;
  std::size_t ignored_values = 0;
};

/// Turns messages into columns. One instance serves one subtask.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// A view whose data() is null stands for a null message, which differs from an empty one.
  /// Nothing may be read outside the views. A bad message never affects another.
  virtual DecodedRows decode(std::span<const std::string_view> messages) = 0;
};

/// Turns rows into messages. One instance serves one subtask.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// One message per row, as a kBytes column; a null row is a null message. `columns` match the
  /// schema. Throws RowError for a value that the format cannot hold.
  virtual Column encode(std::span<const ColumnPtr> columns, std::size_t rows) = 0;
};

using DecoderFactory = std::function<std::unique_ptr<Decoder>()>;
using EncoderFactory = std::function<std::unique_ptr<Encoder>()>;

/// A way to write rows as bytes. Planning calls check everything, and throw OptionError for a bad
/// option or UsageError for a schema that the format cannot carry; their factories then never fail.
class Format {
 public:
  virtual ~Format() = default;

  /// Its options, without the "json." or "key.json." that the connector puts before them.
  virtual std::vector<std::string> option_keys() const = 0;
  virtual ChangelogMode changelog() const { return ChangelogMode::kAppend; }

  /// `schema` is everything in a message; `wanted` are the distinct fields of it to decode.
  virtual DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                                      const OptionReader& options) const = 0;
  virtual EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const = 0;
};

}  // namespace weir
