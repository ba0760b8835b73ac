#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_buffer.h"

namespace weir {

/// What operators pass to each other: many records at once, never changed after it is emitted.
/// The graph's builder makes sure that each operator gets the kind of batch that it expects:
/// RowBatch for SQL, ObjectBatch for C++ values.
class Batch {
 public:
  virtual ~Batch() = default;

  virtual std::size_t size() const = 0;

  /// Where a record came from, for error messages; empty if that is not known.
  virtual std::string origin_of(std::size_t /*record*/) const { return ""; }
};

using BatchPtr = std::shared_ptr<const Batch>;

/// How values of a C++ type cross a process boundary or enter state.
template <typename T>
class Codec {
 public:
  virtual ~Codec() = default;

  virtual void encode(const T& value, ByteBuffer& out) const = 0;
  /// `bytes` is exactly what encode() wrote.
  virtual T decode(std::string_view bytes) const = 0;
};

template <typename T>
class ObjectBatch final : public Batch {
 public:
  explicit ObjectBatch(std::vector<T> values) : values_(std::move(values)) {}

  std::size_t size() const override { return values_.size(); }
  const std::vector<T>& values() const { return values_; }

 private:
  std::vector<T> values_;
};

}  // namespace weir
