#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/data/byte_reader.h"
#include "state/keyed/states.h"

namespace weir::sql {

/// From its first row to a gap after its last.
struct OpenSession {
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// Names its accumulators; 0 for those that lie beside the list.
  std::int64_t number = 0;
};

/// The sessions of one key, earliest first. No two touch. Most keys have one, or a second while the
/// watermark has yet to close the first, and those need no allocation.
class OpenSessions {
 public:
  std::span<OpenSession> all() {
    return many_.empty() ? std::span(few_).first(few_count_) : std::span(many_).subspan(gone_);
  }
  std::span<const OpenSession> all() const { return const_cast<OpenSessions*>(this)->all(); }

  void insert(std::size_t index, const OpenSession& session) {
    if (many_.empty() && few_count_ < few_.size()) {
      if (index < few_count_++) few_[1] = few_[0];
      few_[index] = session;
      return;
    }
    if (std::exchange(few_count_, 0) > 0) many_.assign(few_.begin(), few_.end());
    many_.insert(many_.begin() + gone_ + index, session);
  }

  void erase(std::size_t index) {
    if (many_.empty()) {
      if (index < --few_count_) few_[0] = few_[1];
    } else if (index > 0) {
      many_.erase(many_.begin() + gone_ + index);
    } else if (std::size_t{++gone_} * 2 >= many_.size()) {
      many_.erase(many_.begin(), many_.begin() + std::exchange(gone_, 0));
    }
  }

  std::size_t heap_bytes() const { return many_.capacity() * sizeof(OpenSession); }

  /// The last that was given to a session or a row.
  std::int64_t last_number = 0;
  /// Whether a session has the number 0.
  bool uses_own_group = false;

 private:
  std::uint8_t few_count_ = 0;
  std::uint32_t gone_ = 0;
  std::array<OpenSession, 2> few_;
  /// The first `gone_` have closed. They are removed together, so that closing many is not
  /// quadratic.
  std::vector<OpenSession> many_;
};

/// Its objects are an OpenSessions and, with `groups`, the accumulators of one session.
class OpenSessionsType final : public StateType {
 public:
  explicit OpenSessionsType(std::shared_ptr<const StateType> groups) : groups_(std::move(groups)) {}

  static OpenSessions& of(void* object) { return *static_cast<OpenSessions*>(object); }
  static const OpenSessions& of(const void* object) {
    return *static_cast<const OpenSessions*>(object);
  }
  static void* own_group(void* object) { return static_cast<char*>(object) + kGroupOffset; }
  static const void* own_group(const void* object) {
    return static_cast<const char*>(object) + kGroupOffset;
  }

  std::size_t size() const override { return kGroupOffset + (groups_ ? groups_->size() : 0); }
  void construct(void* place) const override {
    new (place) OpenSessions();
    if (groups_) groups_->construct(own_group(place));
  }
  void destroy(void* object) const noexcept override {
    if (groups_) groups_->destroy(own_group(object));
    std::destroy_at(&of(object));
  }
  std::size_t heap_bytes(const void* object) const override {
    return of(object).heap_bytes() + (groups_ ? groups_->heap_bytes(own_group(object)) : 0);
  }

  void encode(const void* object, ByteBuffer& out) const override {
    const OpenSessions& sessions = of(object);
    out.append_raw(sessions.last_number);
    out.append_raw(static_cast<std::uint32_t>(sessions.all().size()));
    for (const OpenSession& session : sessions.all()) out.append_raw(session);
    if (sessions.uses_own_group) groups_->encode(own_group(object), out);
  }

  void decode(std::string_view bytes, void* object) const override {
    OpenSessions& sessions = of(object);
    ByteReader in(bytes, "a list of sessions in state");
    sessions.last_number = in.number<std::int64_t>();
    const auto count = in.number<std::uint32_t>();
    for (std::size_t index = 0; index < count; ++index) {
      const OpenSession session{in.number<std::int64_t>(), in.number<std::int64_t>(),
                                in.number<std::int64_t>()};
      sessions.insert(index, session);
      sessions.uses_own_group |= groups_ && session.number == 0;
    }
    if (sessions.uses_own_group) groups_->decode(in.rest(), own_group(object));
  }

 private:
  static constexpr std::size_t kAlignment = alignof(std::max_align_t);
  static constexpr std::size_t kGroupOffset =
      (sizeof(OpenSessions) + kAlignment - 1) / kAlignment * kAlignment;

  std::shared_ptr<const StateType> groups_;
};

}  // namespace weir::sql
