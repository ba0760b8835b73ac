#include "connectors/kafka/sink/newest_by_key.h"

#include <utility>

#include "connectors/kafka/sink/record_block.h"

namespace weir::kafka {

void NewestByKey::put(const OutgoingRecord& record) {
  // No topic's name holds either of these characters.
  identity_.assign(record.topic)
      .append(record.key.data() == nullptr ? "!" : "/")
      .append(record.key);
  const auto [entry, is_new] = index_of_.try_emplace(identity_, records_.size());
  ByteBuffer& held = is_new ? records_.emplace_back() : records_[entry->second];
  const std::size_t before = held.size();
  held.clear();
  append_record(record, held);
  // Otherwise a small record would keep the memory of a large one that it replaces.
  if (held.size() < before / 2) {
    ByteBuffer smaller;
    smaller.append(held.view());
    held = std::move(smaller);
  }
  bytes_ = bytes_ - before + held.size();
}

void NewestByKey::drain_into(ByteBuffer& block) {
  block.spare(bytes_);
  for (const ByteBuffer& record : records_) block.append(record.view());
  records_.clear();
  index_of_.clear();
  bytes_ = 0;
}

}  // namespace weir::kafka
