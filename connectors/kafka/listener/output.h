#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/kafka/client/group_consumer.h"
#include "connectors/kafka/client/producer.h"
#include "connectors/kafka/listener/plan.h"

namespace weir::listener {

/// What a consumer writes: dead letters, and what its listener sends. Records gather here, so a
/// transaction is open only while it is being committed, and a listener's failure aborts none.
class Output final : public Sender {
 public:
  explicit Output(const Plan& plan);

  void send(ProducerRecord record) override;
  /// Copies it. `batch_limit` is its topic's.
  void add(const kafka::OutgoingRecord& record,
           std::size_t batch_limit = std::numeric_limits<std::size_t>::max());

  std::size_t size() const { return records_.size(); }
  std::size_t bytes() const { return bytes_.size(); }
  void keep_first(std::size_t count);
  /// The most that the producer takes for one record, unless it squeezes.
  std::size_t record_limit() const;
  /// Until the next flush or commit has ended, the producer compresses as hard as `codec` can, and
  /// takes records of any size.
  void squeeze_with(std::string_view codec) { wanted_codec_ = codec; }

  // These block. The last two leave no records, even if they throw.

  /// Has a producer ready. With transactions, that settles one whose commit has failed.
  void open();
  /// Without transactions. After an error, some records may have been written.
  void flush();
  /// Writes the records and the offsets in one transaction. After an error, it may have happened.
  void commit(const kafka::Offsets& offsets, const kafka::GroupConsumer& consumer);

 private:
  struct Entry {
    std::string topic;
    std::int32_t partition = 0;
    std::size_t batch_limit = 0;
    /// Where its key, value and headers start in `bytes_`.
    std::size_t start = 0;
  };

  void write(const Deadline& deadline);
  template <typename Work>
  void use_up_records(const Work& work);

  const bool has_transactions_;
  const Duration patience_;
  const kafka::Properties properties_;
  std::unique_ptr<kafka::Producer> producer_;
  /// These are empty for the application's own settings.
  std::string wanted_codec_;
  std::string producers_codec_;
  std::vector<Entry> records_;
  ByteBuffer bytes_;
};

}  // namespace weir::listener
