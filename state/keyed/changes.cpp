#include "state/keyed/changes.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::keyed {
namespace {

constexpr std::size_t kChunkSize = std::size_t{64} << 10;
constexpr std::size_t kRoomForLastRow = std::size_t{4} << 10;

std::uint64_t head_of(std::string_view key) {
  std::uint64_t head = 0;
  for (std::size_t i = 0; i < sizeof head; ++i) {
    head = head << 8 | (i < key.size() ? static_cast<unsigned char>(key[i]) : 0);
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
    return left.head != right.head ? left.head < right.head : key_at(left) < key_at(right);
  });
}

Changes::Row Changes::operator[](std::size_t index) const {
  const Place& place = rows_[index];
  const std::string_view key = key_at(place);
  return {.key = key,
          .value = {key.data() + key.size(), place.value_size},
          .is_erased = place.is_erased};
}

}  // namespace weir::keyed
