#include "runtime/api/pieces.h"

#include <cstdint>

#include "base/error.h"
#include "base/little_endian.h"

namespace weir::api {
namespace {

constexpr char kVersion = 1;

std::string_view take(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) throw PermanentError("the state of a source or sink is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

}  // namespace

std::string encode_pieces(const std::vector<std::string>& pieces) {
  std::string bytes(1, kVersion);
  for (const std::string& piece : pieces) {
    append_little_endian<std::uint64_t>(bytes, piece.size());
    bytes += piece;
  }
  return bytes;
}

std::vector<std::string> decode_pieces(std::string_view bytes) {
  if (!bytes.empty() && take(bytes, 1).front() != kVersion) {
    throw PermanentError("the state of a source or sink was written by a newer Weir");
  }
  std::vector<std::string> pieces;
  while (!bytes.empty()) {
    const auto size = read_little_endian<std::uint64_t>(take(bytes, sizeof(std::uint64_t)));
    pieces.emplace_back(take(bytes, size));
  }
  return pieces;
}

}  // namespace weir::api
