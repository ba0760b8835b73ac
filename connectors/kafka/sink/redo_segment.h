#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/hash.h"
#include "state/operator_state.h"
#include "state/storage/file_system.h"

/// A redo segment is a file of the blocks that a subtask wrote between two barriers. Calls block.
namespace weir::kafka {

class SegmentWriter {
 public:
  /// Creates a file with a name of its own in `directory`.
  explicit SegmentWriter(std::string directory);

  void append(std::string_view block);
  /// Makes the file durable.
  AttachedFile seal();

 private:
  /// Whole pieces bypass the page cache, since the file is hardly ever read. That takes less
  /// CPU time, and leaves little for seal() to sync.
  struct alignas(4096) Piece {
    std::array<char, std::size_t{1} << 20> bytes;
  };

  void write(std::string_view bytes);
  void write_piece();

  std::string directory_;
  std::string name_;
  std::unique_ptr<storage::Writer> file_;
  std::unique_ptr<Piece> piece_ = std::make_unique_for_overwrite<Piece>();
  std::size_t filled_ = 0;
  std::uint64_t size_ = 0;
  RunningChecksum checksum_;
};

/// Trusts the content: the checkpoint that lists the file has verified it.
class SegmentReader {
 public:
  explicit SegmentReader(const std::string& path);

  /// None at the end.
  std::optional<std::string> next_block();

 private:
  std::unique_ptr<storage::Reader> file_;
};

}  // namespace weir::kafka
