#include "state/keyed/changes.h"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::keyed {
namespace {

constexpr std::size_t kChunkSize = std::size_t{64} << 10;
constexpr std::size_t kRoomForLastRow = std::size_t{4} << 10;

std::array<std::uint64_t, 2> head_of(std::string_view key) {
  std::array<char, 2 * sizeof(std::uint64_t)> bytes{};
  key.copy(bytes.data(), bytes.size());
  auto head = std::bit_cast<std::array<std::uint64_t, 2>>(bytes);
  if constexpr (std::endian::native == std::endian::little) {
    for (std::uint64_t& word : head) word = std::byteswap(word);
  }
  return head;
}

}  // namespace

ByteBuffer& Changes::open_chunk() {
  if (chunks_.empty() || chunks_.back().size() > kChunkSize - kRoomForLastRow) {
    chunks_.emplace_back().spare(kChunkSize);
  }
  return chunks_.back();
}

void Changes::add_row(std::size_t start, std::size_t key_size) {
  const std::string_view row = chunks_.back().view().substr(start);
  if (row.size() > kLargestRow) {
    throw PermanentError(
        fmt::format("a value of keyed state takes {} with its key, and the limit is {}. Keep it in "
                    "a list or a map, whose entries are stored one by one",
                    count_of(row.size(), "byte"), with_commas(kLargestRow)));
  }
  rows_.push_back({.head = head_of(row.substr(0, key_size)),
                   .chunk = static_cast<std::uint32_t>(chunks_.size() - 1),
                   .start = static_cast<std::uint32_t>(start),
                   .key_size = static_cast<std::uint32_t>(key_size),
                   .value_size = static_cast<std::uint32_t>(row.size() - key_size),
                   .is_erased = false});
}

std::string_view Changes::key_at(const Place& place) const {
  return {chunks_[place.chunk].data() + place.start, place.key_size};
}

void Changes::sort() {
  std::ranges::sort(rows_, [this](const Place& left, const Place& right) {
    if (left.head[0] != right.head[0]) return left.head[0] < right.head[0];
    if (left.head[1] != right.head[1]) return left.head[1] < right.head[1];
    return key_at(left) < key_at(right);
  });
}

Changes::Row Changes::operator[](std::size_t index) const {
  constexpr std::size_t kRowsAhead = 8;
  const char* const coming = key_at(rows_[std::min(index + kRowsAhead, rows_.size() - 1)]).data();
  __builtin_prefetch(coming);
  __builtin_prefetch(coming + 64);
  const Place& place = rows_[index];
  const std::string_view key = key_at(place);
  return {.key = key,
          .value = {key.data() + key.size(), place.value_size},
          .is_erased = place.is_erased};
}

}  // namespace weir::keyed
