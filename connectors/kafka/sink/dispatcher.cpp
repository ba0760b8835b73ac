#include "connectors/kafka/sink/dispatcher.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace weir::kafka {

void Dispatcher::send(Producer& producer, std::span<const OutgoingRecord> records,
                      const Deadline& deadline) {
  const std::shared_ptr<const KnownTopics> known = topics_.current();
  while (!records.empty()) {
    const std::string_view named = records.front().topic;
    const auto run = static_cast<std::size_t>(
        std::ranges::find_if(records, [&](const auto& record) { return record.topic != named; }) -
        records.begin());
    const auto topic = known->find(named.empty() ? std::string_view(target_.topic) : named);
    if (topic == known->end()) {
      throw PermanentError("a record is meant for topic " + quote(named) + ", which is not known");
    }
    producer.send(topic->first, records.first(run), deadline, topic->second.size_limit);
    records = records.subspan(run);
  }
  watch_partitions(producer);
}

void Dispatcher::watch_partitions(Producer& producer) {
  for (const auto& [topic, count] : producer.take_partition_counts()) topics_.grow(topic, count);
  const TimePoint now = Clock::now();
  if (now < next_question_) return;
  next_question_ = now + kWatchInterval;
  const std::shared_ptr<const KnownTopics> known = topics_.current();
  std::vector<std::string> names;
  for (const auto& [topic, rules] : *known) names.push_back(topic);
  producer.ask_for_partitions(names);
}

}  // namespace weir::kafka
