#include "runtime/exchange/edge_writer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "state/keyed/key_groups.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

/// About how long records queue in front of a reader that cannot keep up.
constexpr Duration kQueueTime = 250ms;
/// What a reader's channels may hold between them however little it took lately, so that a rare
/// record does not stop its writer for a round trip.
constexpr std::size_t kSpareRecords = 16;
constexpr std::size_t kLeastSpareRecords = 2;

/// The channels of an edge share the first, and none gets more than the second.
constexpr std::size_t kEdgeBytes = std::size_t{32} << 20;
constexpr std::size_t kChannelBytes = std::size_t{4} << 20;
/// A larger batch is sent in halves.
constexpr std::size_t kLargestBatchBytes = std::size_t{16} << 20;

/// A tick that is taken wakes nobody, so a writer with a newer one looks again after this.
constexpr Duration kTickRetry = 50ms;

/// Ticks cost the whole edge about the same, however many channels it has.
Clock::duration tick_interval_of(std::size_t channels) {
  return std::clamp<Clock::duration>(10us * static_cast<std::int64_t>(channels), 5ms, 1s);
}

}  // namespace

EdgeWriter::EdgeWriter(JobExchange& exchange, std::size_t route, std::size_t subtask)
    : exchange_(exchange),
      route_(exchange.routes()[route]),
      codec_(*route_.edge->codec),
      channel_bytes_(std::min(kChannelBytes, kEdgeBytes / (route_.writers * route_.fan_out()))),
      spare_records_(std::max(kSpareRecords / route_.fan_in(), kLeastSpareRecords)),
      tick_interval_(tick_interval_of(route_.writers * route_.fan_out())),
      next_in_turn_(subtask % route_.fan_out()) {
  channels_.reserve(route_.fan_out());
  for (std::size_t i = 0; i < route_.fan_out(); ++i) {
    const ChannelId id{.route = static_cast<std::uint32_t>(route),
                       .writer = static_cast<std::uint32_t>(subtask),
                       .reader = static_cast<std::uint32_t>(route_.is_forward() ? subtask : i)};
    channels_.push_back(
        {.id = id, .ledger = &exchange.ledger(id), .taken_lately = RecentCount(kQueueTime)});
  }
}

void EdgeWriter::write(const BatchPtr& batch) {
  if (channels_.size() == 1 || route_.edge->routing == Routing::kBroadcast) {
    for (Channel& channel : channels_) send_records(channel, batch);
  } else if (route_.edge->routing == Routing::kHash) {
    write_by_key(batch);
  } else {
    write_in_turn(batch);
  }
}

/// A counting sort by owner, which keeps the order of each key's records.
void EdgeWriter::write_by_key(const BatchPtr& batch) {
  const std::size_t count = batch->size();
  route_.edge->keys->encode(*batch, keys_);
  owners_.resize(count);
  starts_.assign(channels_.size() + 1, 0);
  for (std::size_t record = 0; record < count; ++record) {
    owners_[record] = owner_of(key_group_of(keys_[record]), channels_.size());
    ++starts_[owners_[record]];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  records_.resize(count);
  for (std::size_t record = count; record-- > 0;) records_[--starts_[owners_[record]]] = record;
  for (std::size_t owner = 0; owner < channels_.size(); ++owner) {
    send_part(channels_[owner], batch,
              std::span(records_).subspan(starts_[owner], starts_[owner + 1] - starts_[owner]));
  }
}

/// Each reader gets as many as if they were dealt one by one. Whole batches in turn would starve
/// the other readers while the writer waits for one.
void EdgeWriter::write_in_turn(const BatchPtr& batch) {
  const std::size_t count = batch->size();
  const std::size_t readers = channels_.size();
  records_.resize(count);
  std::ranges::iota(records_, 0U);
  for (std::size_t turn = 0, begin = 0; begin < count; ++turn) {
    const std::size_t share = count / readers + (turn < count % readers ? 1 : 0);
    send_part(channels_[(next_in_turn_ + turn) % readers], batch,
              std::span(records_).subspan(begin, share));
    begin += share;
  }
  next_in_turn_ = (next_in_turn_ + count) % readers;
}

void EdgeWriter::send_part(Channel& channel, const BatchPtr& batch,
                           std::span<const std::uint32_t> records) {
  if (records.empty()) return;
  send_records(channel, records.size() == batch->size() ? batch : codec_.take(*batch, records));
}

void EdgeWriter::send_records(Channel& channel, BatchPtr batch) {
  const std::size_t count = batch->size();
  const std::size_t bytes = codec_.footprint(*batch);
  if (bytes > kLargestBatchBytes && count > 1) {
    std::vector<std::uint32_t> all(count);
    std::ranges::iota(all, 0U);
    send_part(channel, batch, std::span(all).first(count / 2));
    return send_part(channel, batch, std::span(all).subspan(count / 2));
  }
  channel.spent.records += count;
  channel.spent.bytes += bytes;
  if (!std::exchange(channel.is_in_doubt, true)) in_doubt_.push_back(&channel);
  send(channel, Element::Records{.batch = std::move(batch), .count = count, .bytes = bytes});
}

void EdgeWriter::send(Channel& channel, Element::Content content) {
  channel.told = progress_;
  exchange_.send({.channel = channel.id, .progress = progress_, .content = std::move(content)});
}

void EdgeWriter::send_to_all(const Element::Content& content) {
  for (Channel& channel : channels_) send(channel, content);
  has_untold_progress_ = false;
}

void EdgeWriter::end() {
  progress_ = {.watermark = kFinalWatermark};
  send_to_all(Element::End{});
}

void EdgeWriter::set_progress(Progress progress) {
  if (progress == progress_ || progress_.watermark == kFinalWatermark) return;
  progress_ = progress;
  has_untold_progress_ = true;
}

TimePoint EdgeWriter::announce(TimePoint now) {
  if (!has_untold_progress_) return TimePoint::max();
  if (now < next_announcement_) return next_announcement_;
  next_announcement_ = now + tick_interval_;
  has_untold_progress_ = false;
  for (Channel& channel : channels_) {
    if (channel.told == progress_) continue;
    // A channel holds one tick at most.
    if (channel.ledger->ticks >= channel.spent.ticks) {
      ++channel.spent.ticks;
      send(channel, Element::Tick{});
    } else {
      has_untold_progress_ = true;
    }
  }
  return has_untold_progress_ ? std::max(next_announcement_, now + kTickRetry) : TimePoint::max();
}

bool EdgeWriter::has_room() {
  if (in_doubt_.empty()) return true;
  const TimePoint now = Clock::now();
  for (; !in_doubt_.empty(); in_doubt_.pop_back()) {
    Channel& channel = *in_doubt_.back();
    if (!has_credit(channel, now)) {
      channel.ledger->is_awaited = true;
      if (!has_credit(channel, now)) return false;
    }
    channel.is_in_doubt = false;
  }
  return true;
}

bool EdgeWriter::has_credit(Channel& channel, TimePoint now) const {
  const std::uint64_t taken = std::min(channel.ledger->records.load(), channel.spent.records);
  channel.taken_lately.add(taken - std::exchange(channel.counted, taken));
  return channel.spent.records <= taken + channel.taken_lately.at(now) + spare_records_ &&
         channel.spent.bytes <= channel.ledger->bytes + channel_bytes_;
}

}  // namespace weir
