#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/time.h"
#include "runtime/data/row_batch.h"
#include "runtime/graph/row_batch_codec.h"

namespace weir::test {

using Numbers = std::vector<std::int64_t>;

/// Rows of one number each and, if `padding` is given, as many bytes in a second column.
inline BatchPtr batch_of(const Numbers& numbers, std::size_t padding = 0) {
  Column values(Storage::kInt64);
  for (const std::int64_t number : numbers) values.append(number);
  std::vector<ColumnPtr> columns{share(std::move(values))};
  if (padding > 0) {
    Column bytes(Storage::kBytes);
    const std::string filler(padding, 'x');
    for (std::size_t row = 0; row < numbers.size(); ++row) bytes.append_bytes(filler);
    columns.push_back(share(std::move(bytes)));
  }
  return std::make_shared<RowBatch>(numbers.size(), std::move(columns));
}

inline Numbers numbers_in(const BatchPtr& batch) {
  const std::span<const std::int64_t> values = as_rows(*batch).column(0).values<std::int64_t>();
  return {values.begin(), values.end()};
}

inline Numbers count_from(std::int64_t first, std::size_t count) {
  Numbers numbers(count);
  for (std::int64_t& number : numbers) number = first++;
  return numbers;
}

/// The key is the number's eight bytes.
class NumberKeys final : public KeyEncoder {
 public:
  void encode(const Batch& batch, EncodedKeys& keys) const override {
    const Column& column = as_rows(batch).column(0);
    keys.bytes.clear();
    keys.bytes.append(
        {reinterpret_cast<const char*>(column.values<std::int64_t>().data()), column.byte_size()});
    keys.ends.resize(batch.size());
    std::size_t end = 0;
    for (std::size_t& each : keys.ends) each = end += sizeof(std::int64_t);
  }
};

inline Edge edge_from(NodeIndex node, Routing routing, std::size_t port = 0,
                      const std::string& side_output = "") {
  return {.node = node,
          .side_output = side_output,
          .routing = routing,
          .port = port,
          .codec = row_batch_codec(),
          .keys = std::make_shared<NumberKeys>()};
}

/// Fails the test by throwing, after far longer than anything takes on a loaded machine.
inline void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const TimePoint deadline = Clock::now() + std::chrono::seconds(90);
  while (!condition()) {
    if (Clock::now() > deadline) throw std::runtime_error("gave up waiting until " + what);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace weir::test
