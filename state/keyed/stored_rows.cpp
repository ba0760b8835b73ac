#include "state/keyed/stored_rows.h"

#include <concepts>

#include "base/error.h"
#include "base/hash.h"
#include "base/little_endian.h"

namespace weir::keyed {
namespace {

constexpr unsigned char kFirstTimerTag = 0x80;
static_assert(kKeyGroups == kFirstTimerTag << 8, "timers must follow the last key group");
constexpr std::size_t kStateHeader = sizeof(KeyGroup) + sizeof(StateId);
constexpr std::size_t kTimerGroupAt = 1 + sizeof(std::int64_t);
constexpr std::size_t kTimerHeader = kTimerGroupAt + sizeof(KeyGroup);
/// Flipping it makes signed times sort as bytes.
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

template <std::unsigned_integral T, typename Out>
void append_big_endian(Out& out, T value) {
  for (std::size_t i = sizeof(T); i-- > 0;) out.push_back(static_cast<char>(value >> (8 * i)));
}

template <std::unsigned_integral T>
T read_big_endian(std::string_view bytes) {
  T value = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) {
    value = static_cast<T>(value << 8) | static_cast<unsigned char>(bytes[i]);
  }
  return value;
}

template <typename Out>
void append_sized(Out& out, std::string_view bytes) {
  std::size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) out.push_back(static_cast<char>(size | 0x80));
  out.push_back(static_cast<char>(size));
  out.append(bytes);
}

/// Removes what append_sized() wrote from the start of `rest`.
std::optional<std::string_view> take_sized(std::string_view& rest) {
  std::size_t size = 0;
  for (std::size_t shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest.front());
    rest.remove_prefix(1);
    size |= std::size_t{byte & 0x7FU} << shift;
    if (byte >= 0x80) continue;
    if (size > rest.size()) break;
    const std::string_view bytes = rest.substr(0, size);
    rest.remove_prefix(size);
    return bytes;
  }
  return std::nullopt;
}

bool is_state_row(std::string_view row_key) {
  return row_key.size() > kStateHeader && static_cast<unsigned char>(row_key[0]) < kFirstTimerTag;
}

void require(bool is_whole) {
  if (!is_whole) throw PermanentError("keyed state is damaged: a row is cut short");
}

}  // namespace

StateId state_id_of(std::string_view name) { return static_cast<StateId>(checksum(name)); }

void append_state_prefix(ByteBuffer& out, StateId state, KeyGroup group, std::string_view key,
                         std::string_view scope) {
  append_big_endian(out, group);
  append_big_endian(out, state);
  append_sized(out, key);
  append_sized(out, scope);
}

std::optional<std::size_t> state_prefix_size(std::string_view row_key) {
  if (!is_state_row(row_key)) return std::nullopt;
  std::string_view rest = row_key.substr(kStateHeader);
  if (!take_sized(rest)) return std::nullopt;  // The key.
  if (!take_sized(rest)) return std::nullopt;  // The scope.
  return row_key.size() - rest.size();
}

std::optional<StateId> state_of_row(std::string_view row_key) {
  if (!is_state_row(row_key)) return std::nullopt;
  return read_big_endian<StateId>(row_key.substr(sizeof(KeyGroup)));
}

std::string group_start(std::size_t group) {
  std::string key;
  append_big_endian(key, static_cast<KeyGroup>(group));
  return key;
}

std::string end_of_prefix(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xFF') + 1));
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

std::string list_position(std::uint64_t sequence) {
  std::string position;
  append_big_endian(position, sequence);
  return position;
}

void append_written_at(ByteBuffer& out, std::int64_t written_at) {
  const auto bits = static_cast<std::uint64_t>(written_at);
  char* next = out.spare(sizeof bits);
  for (std::size_t i = 0; i < sizeof bits; ++i) *next++ = static_cast<char>(bits >> (8 * i));
  out.commit(next);
}

StoredValue parse_stored_value(std::string_view row_value) {
  require(row_value.size() >= sizeof(std::int64_t));
  return {.written_at = static_cast<std::int64_t>(read_little_endian<std::uint64_t>(row_value)),
          .object = row_value.substr(sizeof(std::int64_t))};
}

std::string timer_prefix(TimeDomain domain) {
  return {static_cast<char>(kFirstTimerTag + static_cast<unsigned char>(domain))};
}

TimerName name_timer(std::int64_t time, const StateKey& key, ByteBuffer& bytes) {
  bytes.clear();
  append_sized(bytes, key.key());
  bytes.append(key.scope());
  return {time, key.group(), bytes.view()};
}

void append_timer_key(ByteBuffer& out, TimeDomain domain, const TimerName& name) {
  out.append(timer_prefix(domain));
  append_big_endian(out, static_cast<std::uint64_t>(name.time) ^ kSignBit);
  append_big_endian(out, name.group);
  out.append(name.rest);
}

TimerName parse_timer_key(std::string_view row_key) {
  require(row_key.size() > kTimerHeader);
  return {static_cast<std::int64_t>(read_big_endian<std::uint64_t>(row_key.substr(1)) ^ kSignBit),
          read_big_endian<KeyGroup>(row_key.substr(kTimerGroupAt)), row_key.substr(kTimerHeader)};
}

StateKey key_of_timer(const TimerName& name) {
  std::string_view rest = name.rest;
  const std::optional<std::string_view> key = take_sized(rest);
  require(key.has_value());
  return StateKey(*key, rest);
}

}  // namespace weir::keyed
