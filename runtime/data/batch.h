#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace weir {

/// What operators pass to each other: many records at once, never changed after it is emitted.
/// The graph's builder makes sure that each operator gets the kind of batch that it expects:
/// RowBatch for SQL, api::RecordBatch for C++ values.
class Batch {
 public:
  virtual ~Batch() = default;

  virtual std::size_t size() const = 0;

  /// Where a record came from, for error messages; empty if that is not known.
  virtual std::string origin_of(std::size_t /*record*/) const { return ""; }
};

using BatchPtr = std::shared_ptr<const Batch>;

}  // namespace weir
