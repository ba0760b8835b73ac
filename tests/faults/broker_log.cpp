#include "tests/faults/broker_log.h"

#include <map>
#include <string_view>
#include <vector>

#include "tests/faults/text.h"

namespace weir::e2e {
namespace {

/// A record batch of Kafka's message format 2, whose numbers are big-endian.
class Batch {
 public:
  static constexpr std::size_t kHeaderSize = 61;

  explicit Batch(std::string_view bytes) : bytes_(bytes) {}

  std::int64_t first_offset() const { return number(0, 8); }
  std::size_t size() const { return 12 + number(8, 4); }
  bool is_transactional() const { return (number(21, 2) & 0x10) != 0; }
  bool ends_transaction() const { return (number(21, 2) & 0x20) != 0; }
  std::int64_t last_offset() const { return first_offset() + number(23, 4); }
  std::int64_t timestamp() const { return number(35, 8); }
  std::int64_t producer() const { return number(43, 8); }
  /// The one record of an end has five fields of one byte, and then its key: a version and a type.
  bool is_commit() const { return number(kHeaderSize + 7, 2) == 1; }

 private:
  std::int64_t number(std::size_t position, std::size_t size) const {
    std::uint64_t value = 0;
    for (const unsigned char byte : bytes_.substr(position, size)) value = value << 8 | byte;
    return static_cast<std::int64_t>(value);
  }

  std::string_view bytes_;
};

void add_outcomes(std::int32_t partition, std::string_view log, Outcomes& outcomes) {
  std::map<std::int64_t, std::vector<Outcome*>> open_by_producer;
  for (; log.size() >= Batch::kHeaderSize && Batch(log).size() <= log.size();
       log.remove_prefix(Batch(log).size())) {
    const Batch batch(log);
    if (!batch.is_transactional()) continue;
    std::vector<Outcome*>& open = open_by_producer[batch.producer()];
    if (!batch.ends_transaction()) {
      open.push_back(&outcomes[{partition, batch.last_offset()}]);
      open.back()->first_offset = batch.first_offset();
      continue;
    }
    for (Outcome* outcome : open) {
      outcome->kind = batch.is_commit() ? Outcome::Kind::kCommitted : Outcome::Kind::kAborted;
      outcome->ended_at = batch.timestamp();
    }
    open.clear();
  }
}

}  // namespace

Outcomes read_outcomes(BrokerCluster& brokers, const std::string& topic) {
  Outcomes outcomes;
  const int partitions = brokers.admin().partition_count(topic);
  for (int partition = 0; partition < partitions; ++partition) {
    std::string log;
    for (const auto& file :
         brokers.segments(brokers.leader_of(topic, partition), topic, partition)) {
      log += content_of(file);
    }
    add_outcomes(partition, log, outcomes);
  }
  return outcomes;
}

}  // namespace weir::e2e
