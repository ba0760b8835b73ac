#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "base/byte_buffer.h"
#include "base/ids.h"
#include "runtime/data/byte_reader.h"
#include "runtime/exchange/element.h"
#include "runtime/graph/edge.h"

/// What the exchange says between processes. A message is an envelope and any number of frames.
/// The readers throw PermanentError for anything that the writers did not write.
namespace weir {

inline constexpr std::string_view kExchangeService = "Exchange";

/// No frame is larger, so neither is a record that crosses between processes.
inline constexpr std::size_t kLargestFrame = std::size_t{256} << 20;

/// One direction between two processes, in one attempt. A process goes by the first of its slots.
struct LinkName {
  std::string job_id;
  Attempt attempt;
  std::uint32_t from = 0;
  std::uint32_t to = 0;

  LinkName reversed() const { return {job_id, attempt, to, from}; }
  auto operator<=>(const LinkName&) const = default;
};

struct Envelope {
  LinkName link;
  /// The sender has left the attempt in good order. The receiver closes the stream.
  bool is_goodbye = false;
};

struct Refund {
  ChannelId channel;
  Credit credit;
};

using Frame = std::variant<Element, Refund>;

std::string write_envelope(const Envelope& envelope);
Envelope read_envelope(ByteReader& in);

/// Throws PermanentError if the frame would be larger than kLargestFrame.
void write_frame(const Element& element, const BatchCodec& codec, ByteBuffer& out);
void write_frame(const Refund& refund, ByteBuffer& out);
/// Leaves records encoded, since a codec may be user code.
Frame read_frame(ByteReader& in);

}  // namespace weir
