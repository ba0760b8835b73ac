// SESSION, under an aggregate and as a table.

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "runtime/data/row_kinds.h"
#include "sql/operators/open_sessions.h"
#include "sql/operators/operator_factories.h"
#include "sql/operators/window_operator.h"

namespace weir::sql {
namespace {

/// Keeps the bounds of each key's sessions. Only the first of them has a timer, which a row that
/// extends it leaves alone: a timer that comes too early sets the right one.
class SessionOperator : public WindowOperator {
 protected:
  /// Where a row belongs.
  struct Place {
    /// Of OpenSessionsType.
    void* object = nullptr;
    /// Null if the row was dropped.
    OpenSession* session = nullptr;
    bool is_new = false;
    /// The next session, if the row has joined it to this one.
    std::optional<OpenSession> absorbed;
  };

  SessionOperator(const WindowProgram& program, const OperatorContext& context)
      : WindowOperator(program, context),
        gap_(program.window.size),
        sessions_(store().value_state(
            {.name = "sessions",
             .signature = "open sessions",
             .type = std::make_shared<const OpenSessionsType>(program.accumulators)})) {}

  /// Emits a session and frees its content. False if it must be called again to finish.
  virtual bool close_session(const StateKey& key, void* object, const OpenSession& session,
                             Output& out) = 0;

  void prefetch(const RowBatch& rows) const {
    for (RowIndex row = 0; row < rows.size(); ++row) sessions_.prefetch(key_of(row));
  }

  /// Null if it has none.
  const OpenSessions* sessions_of(const StateKey& key) {
    const void* const object = sessions_.find(key);
    return object == nullptr ? nullptr : &OpenSessionsType::of(object);
  }

  Place place(const RowBatch& rows, RowIndex row) {
    const StateKey& key = key_of(row);
    const std::int64_t start = reading_of(row);
    const std::int64_t end = start + gap_;
    Place found{.object = sessions_.update(key).object};
    OpenSessions& sessions = OpenSessionsType::of(found.object);
    const std::span<OpenSession> all = sessions.all();
    const auto next = std::ranges::lower_bound(all, start, {}, &OpenSession::end);
    const auto index = static_cast<std::size_t>(next - all.begin());
    const bool touches = next != all.end() && next->start <= end;

    const bool retracts = is_retraction(rows.kind(row));
    // In processing time a retraction comes later than its row, so it may only touch the session.
    const bool fits = touches && (!retracts || program().window.is_processing_time ||
                                  (next->start <= start && end <= next->end));
    if (!fits && (retracts || is_closed(end))) {
      if (all.empty()) sessions_.erase(key);
      is_closed(end) ? drop_late(row) : drop_filtered(rows, row);
      return {};
    }

    check_calendar(row, start, end);
    if (!touches) {
      sessions.insert(index, {.start = start, .end = end});
      if (index == 0) set_timer(end, key);
      found.is_new = true;
    } else {
      next->start = std::min(next->start, start);
      next->end = std::max(next->end, end);
      // A session is at least a gap long, so a row cannot reach a third.
      if (index + 1 < all.size() && all[index + 1].start <= end) {
        found.absorbed = all[index + 1];
        next->end = found.absorbed->end;
        sessions.erase(index + 1);
      }
    }
    found.session = &sessions.all()[index];
    return found;
  }

 private:
  void on_timer(TimeDomain /*domain*/, const Timer& timer, Output& out) final {
    const StateKey key(timer.key);
    const void* const saved = sessions_.find(key);
    if (saved == nullptr) return;
    const OpenSession first = OpenSessionsType::of(saved).all().front();
    if (due_time(first.end) > timer.time) return set_timer(first.end, key);

    void* const object = sessions_.update(key).object;
    OpenSessions& sessions = OpenSessionsType::of(object);
    if (close_session(key, object, first, out)) sessions.erase(0);
    if (sessions.all().empty()) {
      sessions_.erase(key);
    } else {
      set_timer(sessions.all().front().end, key);
    }
  }

  std::int64_t gap_;
  ValueState& sessions_;
};

/// One session of a key has its accumulators beside the list, so most rows cost one lookup.
class SessionAggregate final : public SessionOperator {
 public:
  SessionAggregate(const WindowProgram& program, const OperatorContext& context)
      : SessionOperator(program, context),
        accumulators_(*program.accumulators),
        groups_(store().value_state(
            {.name = "groups", .signature = "accumulators", .type = program.accumulators})) {}

 private:
  void add_rows(const RowBatch& rows) override {
    prefetch(rows);
    prefetch_groups(rows);
    for (RowIndex row = 0; row < rows.size(); ++row) {
      const Place found = place(rows, row);
      if (found.session == nullptr) continue;
      const StateKey& key = key_of(row);
      OpenSessions& sessions = OpenSessionsType::of(found.object);
      if (found.is_new && std::exchange(sessions.uses_own_group, true)) {
        found.session->number = ++sessions.last_number;
      }
      void* const group = group_of(key, found.object, *found.session);
      if (found.absorbed) {
        accumulators_.merge(group_of(key, found.object, *found.absorbed), group);
        release(key, found.object, *found.absorbed);
      }
      if (is_retraction(rows.kind(row))) {
        accumulators_.remove(rows, row, group);
      } else {
        accumulators_.add(rows, row, group);
      }
    }
  }

  /// A row most likely extends its key's last session, or begins the next.
  void prefetch_groups(const RowBatch& rows) {
    for (RowIndex row = 0; row < rows.size(); ++row) {
      const OpenSessions* const sessions = sessions_of(key_of(row));
      if (sessions == nullptr || sessions->all().empty()) continue;
      const OpenSession& last = sessions->all().back();
      const std::int64_t next = sessions->uses_own_group ? sessions->last_number + 1 : 0;
      const std::int64_t number = reading_of(row) <= last.end ? last.number : next;
      if (number != 0) groups_.prefetch(key_of(row).in(OrderedNumbers(number).bytes()));
    }
  }

  bool close_session(const StateKey& key, void* object, const OpenSession& session,
                     Output& out) override {
    emit_group(key.key(), group_of(key, object, session), session.start, session.end, out);
    release(key, object, session);
    return true;
  }

  void* group_of(const StateKey& key, void* object, const OpenSession& session) {
    if (session.number == 0) return OpenSessionsType::own_group(object);
    return groups_.update(key.in(OrderedNumbers(session.number).bytes())).object;
  }

  void release(const StateKey& key, void* object, const OpenSession& session) {
    if (session.number != 0) return groups_.erase(key.in(OrderedNumbers(session.number).bytes()));
    OpenSessionsType::of(object).uses_own_group = false;
    accumulators_.destroy(OpenSessionsType::own_group(object));
    accumulators_.construct(OpenSessionsType::own_group(object));
  }

  const Accumulators& accumulators_;
  ValueState& groups_;
};

/// Keeps the rows of a key in order of time, so sessions merge without moving any.
class SessionTable final : public SessionOperator {
 public:
  SessionTable(const WindowProgram& program, const OperatorContext& context)
      : SessionOperator(program, context),
        rows_(store().map_state({.name = "rows",
                                 .signature = "packed rows",
                                 .type = std::make_shared<const BytesType>()})) {}

 private:
  void add_rows(const RowBatch& rows) override {
    prefetch(rows);
    for (RowIndex row = 0; row < rows.size(); ++row) {
      const Place found = place(rows, row);
      if (found.session == nullptr) continue;
      packed_.clear();
      packed_.push_back(is_retraction(rows.kind(row)) ? 1 : 0);
      pack_row(rows, row, program().passed, packed_);
      const OrderedNumbers name(reading_of(row), ++OpenSessionsType::of(found.object).last_number);
      BytesType::of(rows_.overwrite(key_of(row), name.bytes())) = packed_.view();
    }
  }

  /// It stops at a full batch, as a session may exceed memory.
  bool close_session(const StateKey& key, void* /*object*/, const OpenSession& session,
                     Output& out) override {
    const std::span<Column> columns = results().columns();
    bool is_full = false;
    const auto give = [&](std::string_view name, const void* object) {
      if (OrderedNumbers::read(name) >= session.end) return false;
      ByteReader in(BytesType::of(object), "a row of a session in state");
      const RowKind kind = in.flag() ? RowKind::kDelete : RowKind::kInsert;
      unpack_row(in.rest(), columns.first(program().passed.size()));
      append_window(clock(), session.start, session.end, columns);
      results().finish_row(kind);
      rows_.erase(key, name);
      is_full = results().is_full();
      return !is_full;
    };
    rows_.for_each(key, std::cref(give));
    if (is_full) results().emit(out);
    return !is_full;
  }

  MapState& rows_;
  ByteBuffer packed_;
};

}  // namespace

std::shared_ptr<const OperatorFactory> make_session_aggregate_factory(WindowProgram program) {
  return make_factory<SessionAggregate>(std::move(program));
}

std::shared_ptr<const OperatorFactory> make_session_table_factory(WindowProgram program) {
  return make_factory<SessionTable>(std::move(program));
}

}  // namespace weir::sql
