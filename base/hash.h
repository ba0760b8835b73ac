#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace weir {

/// XXH3, 64 bits, seed 0. Stored formats depend on it, so it never changes.
std::uint64_t checksum(std::string_view bytes);

/// The checksum() of bytes that arrive in pieces.
class RunningChecksum {
 public:
  RunningChecksum();

  void add(std::string_view bytes);
  std::uint64_t value() const;

 private:
  std::unique_ptr<void, void (*)(void*)> state_;
};

}  // namespace weir
