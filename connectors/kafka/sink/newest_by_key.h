#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/byte_buffer.h"
#include "connectors/kafka/client/producer.h"

namespace weir::kafka {

/// The upsert buffer: the newest record for each topic and key, in the order in which the keys
/// first came.
class NewestByKey {
 public:
  /// Copies the record.
  void put(const OutgoingRecord& record);
  /// Moves every record to the end of a block.
  void drain_into(ByteBuffer& block);

  std::size_t size() const { return records_.size(); }
  std::size_t bytes() const { return bytes_; }

 private:
  /// Each as a block of its own.
  std::vector<ByteBuffer> records_;
  std::unordered_map<std::string, std::size_t> index_of_;
  std::size_t bytes_ = 0;
  std::string identity_;
};

}  // namespace weir::kafka
