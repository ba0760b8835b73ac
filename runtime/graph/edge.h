#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "runtime/data/batch.h"

namespace weir {

/// A node's position in its JobGraph.
using NodeIndex = std::size_t;

/// Which subtasks of a reader get a record.
enum class Routing : std::uint8_t {
  kForward,    ///< The one with the writer's index. Both nodes have the same parallelism.
  kHash,       ///< The owner of its key's group.
  kRebalance,  ///< Any one, in turn.
  kBroadcast,  ///< All of them.
};

/// Splits and serialises the kind of batch that an edge carries. Shared between threads.
class BatchCodec {
 public:
  virtual ~BatchCodec() = default;

  /// The given records of `batch`, in that order.
  virtual BatchPtr take(const Batch& batch, std::span<const std::uint32_t> records) const = 0;
  /// The records of all `batches`, in order, so that a reader of many writers need not work on a
  /// few at a time. Null from a codec that never can.
  virtual BatchPtr concatenate(std::span<const BatchPtr> /*batches*/) const { return nullptr; }
  /// Roughly the memory that `batch` holds, to bound queues by.
  virtual std::size_t footprint(const Batch& batch) const = 0;

  virtual void encode(const Batch& batch, ByteBuffer& out) const = 0;
  /// Throws PermanentError for anything that encode() did not write.
  virtual BatchPtr decode(std::string_view bytes) const = 0;
};

/// The key of each record of a batch, as bytes. Equal keys have equal bytes.
struct EncodedKeys {
  ByteBuffer bytes;
  /// Where each key ends in `bytes`.
  std::vector<std::size_t> ends;

  std::string_view operator[](std::size_t record) const {
    const std::size_t begin = record == 0 ? 0 : ends[record - 1];
    return bytes.view().substr(begin, ends[record] - begin);
  }
};

/// Shared between threads. State is stored under these bytes, so an encoding never changes.
class KeyEncoder {
 public:
  virtual ~KeyEncoder() = default;

  /// Replaces the content of `keys`.
  virtual void encode(const Batch& batch, EncodedKeys& keys) const = 0;
};

/// One input of a node.
struct Edge {
  NodeIndex node = 0;
  /// Which of that node's side outputs to read; empty for its main output.
  std::string side_output;
  Routing routing = Routing::kForward;
  /// See Operator::process_port. The edges of a union share a port.
  std::size_t port = 0;
  /// Needed unless the edge is its node's only one, and forward.
  std::shared_ptr<const BatchCodec> codec;
  /// For kHash.
  std::shared_ptr<const KeyEncoder> keys;
};

}  // namespace weir
