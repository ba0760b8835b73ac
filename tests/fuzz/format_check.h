#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/table/text_format.h"

/// Holds a format to the contract of Decoder, whatever the bytes.
namespace weir::fuzz {

/// A format, planned for one schema and one set of options.
struct Table {
  /// Whether the encoder can write all that the decoder gives, so that it reads back the same.
  enum class RoundTrip : std::uint8_t { kExact, kUnchecked };

  /// The options have no prefix.
  Table(const Format& format, Schema schema, const OptionMap& options = {},
        RoundTrip round_trip = RoundTrip::kExact);

  Schema schema;
  DecoderFactory make_decoder;
  /// For the last column alone.
  DecoderFactory make_narrow_decoder;
  /// Empty if the round trip is unchecked.
  EncoderFactory make_encoder;
  TextLayout layout;
};

/// A column of each type that is not nested, named a, b, c and so on: BOOLEAN, TINYINT, INT,
/// BIGINT, FLOAT, DOUBLE, DECIMAL(10, 2), STRING, BYTES, DATE, TIME(3), TIMESTAMP(3) and
/// TIMESTAMP_LTZ(3).
Schema scalar_columns();

/// The input's first byte picks a table, counting from '0'. The rest is a batch of messages with
/// "~~~" between them. Aborts if the format breaks its contract; returns what libFuzzer expects.
int check_format(std::span<const Table> tables, const std::uint8_t* data, std::size_t size);

}  // namespace weir::fuzz
