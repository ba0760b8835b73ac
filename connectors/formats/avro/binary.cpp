#include "connectors/formats/avro/binary.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weir::avro {

std::uint64_t BinaryReader::long_varint() {
  const char* const start = at_;
  std::uint64_t bits = 0;
  for (unsigned shift = 0; at_ != end_; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(*at_++);
    if (shift == 63 && byte > 1) throw Malformed(start, "a number has more than 64 bits");
    bits |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return bits;
  }
  throw Malformed(start, "the message ends too soon");
}

void BinaryReader::reject_int(const char* start, std::int64_t value) {
  throw Malformed(start, fmt::format("{} is too large for an int", value));
}

void BinaryReader::reject_boolean() const {
  throw Malformed(at_ - 1, fmt::format("a boolean is {}", static_cast<std::uint8_t>(at_[-1])));
}

void BinaryReader::reject_length(const char* start, std::int64_t size) const {
  if (size < 0) throw Malformed(start, fmt::format("a length is {}", size));
  throw Malformed(start, fmt::format("a value takes {}, but the message has only {} more",
                                     count_of(size, "byte"), with_commas(remaining())));
}

void BinaryReader::reject_index(const char* start, std::int64_t index, std::size_t choices,
                                const char* what) {
  throw Malformed(
      start, fmt::format("there is no {} {} among the {} of the schema", what, index, choices));
}

}  // namespace weir::avro
