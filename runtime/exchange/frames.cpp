#include "runtime/exchange/frames.h"

#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace weir {
namespace {

constexpr std::uint8_t kVersion = 1;

/// The first byte of a frame.
enum class Kind : std::uint8_t { kTick, kRecords, kCut, kEnd, kRefund };

template <typename... Numbers>
void append(ByteBuffer& out, const Numbers&... numbers) {
  (out.append_raw(numbers), ...);
}

void append_head(Kind kind, const ChannelId& channel, ByteBuffer& out) {
  append(out, kind, channel.route, channel.writer, channel.reader);
}

void append_records(const Element::Records& records, const BatchCodec& codec, ByteBuffer& out) {
  append(out, static_cast<std::uint32_t>(records.count), std::uint64_t{records.bytes});
  std::uint32_t length = 0;
  append(out, length);
  const std::size_t start = out.size();
  codec.encode(*records.batch, out);
  if (out.size() - start > kLargestFrame) {
    throw PermanentError(fmt::format("cannot send {} to another process: the limit is {} MiB",
                                     count_of(out.size() - start, "byte"), kLargestFrame >> 20));
  }
  length = static_cast<std::uint32_t>(out.size() - start);
  std::memcpy(out.data() + start - sizeof length, &length, sizeof length);
}

Element::Records read_records(ByteReader& in) {
  Element::Records records;
  records.count = in.number<std::uint32_t>();
  in.require(records.count > 0, "a batch is empty");
  records.bytes = in.number<std::uint64_t>();
  records.encoded = in.sized_bytes();
  return records;
}

Element::Cut read_cut(ByteReader& in) {
  return {.barrier = {.id = BarrierId(in.number<std::uint64_t>()),
                      .last_completed = BarrierId(in.number<std::uint64_t>()),
                      .is_restorable = in.flag()},
          .follows_stop = in.flag()};
}

}  // namespace

std::string write_envelope(const Envelope& envelope) {
  const LinkName& link = envelope.link;
  ByteBuffer out;
  append(out, kVersion, static_cast<std::uint32_t>(link.job_id.size()));
  out.append(link.job_id);
  append(out, link.attempt.value(), link.from, link.to, envelope.is_goodbye);
  return std::string(out.view());
}

Envelope read_envelope(ByteReader& in) {
  in.require(in.number<std::uint8_t>() == kVersion, "it is not from this release of Weir");
  return {.link = {.job_id = std::string(in.sized_bytes()),
                   .attempt = Attempt(in.number<std::uint64_t>()),
                   .from = in.number<std::uint32_t>(),
                   .to = in.number<std::uint32_t>()},
          .is_goodbye = in.flag()};
}

void write_frame(const Element& element, const BatchCodec& codec, ByteBuffer& out) {
  const auto begin = [&](Kind kind) {
    append_head(kind, element.channel, out);
    append(out, element.progress.watermark, element.progress.is_idle,
           element.progress.is_idle_with_siblings);
  };
  if (const auto* records = std::get_if<Element::Records>(&element.content)) {
    out.spare(records->bytes);
    begin(Kind::kRecords);
    append_records(*records, codec, out);
  } else if (const auto* cut = std::get_if<Element::Cut>(&element.content)) {
    begin(Kind::kCut);
    append(out, cut->barrier.id.value(), cut->barrier.last_completed.value(),
           cut->barrier.is_restorable, cut->follows_stop);
  } else {
    begin(std::holds_alternative<Element::End>(element.content) ? Kind::kEnd : Kind::kTick);
  }
}

void write_frame(const Refund& refund, ByteBuffer& out) {
  append_head(Kind::kRefund, refund.channel, out);
  append(out, refund.credit.records, refund.credit.bytes, refund.credit.ticks);
}

Frame read_frame(ByteReader& in) {
  const auto kind = in.number<Kind>();
  in.require(kind <= Kind::kRefund, "a frame is of an unknown kind");
  const ChannelId channel{.route = in.number<std::uint32_t>(),
                          .writer = in.number<std::uint32_t>(),
                          .reader = in.number<std::uint32_t>()};
  if (kind == Kind::kRefund) {
    return Refund{.channel = channel,
                  .credit = {.records = in.number<std::uint64_t>(),
                             .bytes = in.number<std::uint64_t>(),
                             .ticks = in.number<std::uint64_t>()}};
  }
  Element element{.channel = channel,
                  .progress = {.watermark = in.number<Watermark>(),
                               .is_idle = in.flag(),
                               .is_idle_with_siblings = in.flag()}};
  if (kind == Kind::kRecords) element.content = read_records(in);
  if (kind == Kind::kCut) element.content = read_cut(in);
  if (kind == Kind::kEnd) element.content = Element::End{};
  return element;
}

}  // namespace weir
