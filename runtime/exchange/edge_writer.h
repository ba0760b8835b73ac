#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/time.h"
#include "runtime/exchange/job_exchange.h"
#include "runtime/exchange/recent_count.h"

namespace weir {

/// One subtask's end of an edge between chains: it deals records to the channels, and keeps their
/// credit. Only its task uses it.
///
/// No call waits. A batch is always sent whole, and may overdraw the credit; the task then takes no
/// more input until has_room(). A channel has credit for as many records as its reader took lately,
/// which bounds the time that a barrier queues, and for a fixed number of bytes.
class EdgeWriter {
 public:
  /// `exchange` must outlive it.
  EdgeWriter(JobExchange& exchange, std::size_t route, std::size_t subtask);

  const Route& route() const { return route_; }

  void write(const BatchPtr& batch);
  void write(const Element::Cut& cut) { send_to_all(cut); }
  void end();

  /// It goes with whatever a channel carries next, or else with announce().
  void set_progress(Progress progress);
  /// Sends the progress along the channels that lack it. Returns when to call again at the latest.
  TimePoint announce(TimePoint now);

  /// After false, the task is woken when it is worth asking again.
  bool has_room();

 private:
  struct Channel {
    ChannelId id;
    Ledger* ledger;
    RecentCount taken_lately;
    /// How many of the ledger's records are in taken_lately.
    std::uint64_t counted = 0;
    Credit spent;
    Progress told;
    bool is_in_doubt = false;
  };

  void write_by_key(const BatchPtr& batch);
  void write_in_turn(const BatchPtr& batch);
  void send_part(Channel& channel, const BatchPtr& batch, std::span<const std::uint32_t> records);
  void send_records(Channel& channel, BatchPtr batch);
  void send(Channel& channel, Element::Content content);
  void send_to_all(const Element::Content& content);
  bool has_credit(Channel& channel, TimePoint now) const;

  JobExchange& exchange_;
  const Route& route_;
  const BatchCodec& codec_;
  const std::size_t channel_bytes_;
  const std::size_t spare_records_;
  const Clock::duration tick_interval_;
  std::vector<Channel> channels_;
  /// Those written to since they were last found to have credit.
  std::vector<Channel*> in_doubt_;
  std::size_t next_in_turn_;

  Progress progress_;
  bool has_untold_progress_ = false;
  TimePoint next_announcement_;

  /// Kept between batches for their memory.
  EncodedKeys keys_;
  std::vector<std::uint32_t> owners_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> records_;
};

}  // namespace weir
