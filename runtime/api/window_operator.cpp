#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/little_endian.h"
#include "base/text.h"
#include "runtime/api/function_host.h"
#include "runtime/api/keyed_input.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/record_batch.h"
#include "runtime/api/window_rule.h"
#include "runtime/keyed/keyed_operator.h"
#include "runtime/metrics/names.h"

namespace weir::api {
namespace {

struct WindowPlan {
  NodeSpec spec;
  std::vector<Edge> inputs;
  WallClock clock;
  WindowRule rule;
  bool keeps_records = false;
  std::optional<std::string> late_output;
};

/// A window's contents are stored in the scope of a time: its start, or a session's `home`.
std::string_view scope_of(const std::int64_t& time) {
  return {reinterpret_cast<const char*>(&time), sizeof time};
}

struct Session {
  std::int64_t start;
  std::int64_t end;
  /// The time of one of its records. Unlike the bounds it never changes, so contents need not move.
  std::int64_t home;
};

/// A key's open sessions, in order. No two touch. The key has a timer no later than the end of the
/// first: moving a timer for each record would cost far more than one that sometimes fires early.
using Sessions = std::vector<Session>;

class SessionsType final : public StateType {
 public:
  std::size_t size() const override { return sizeof(Sessions); }
  void construct(void* place) const override { new (place) Sessions(); }
  void destroy(void* object) const noexcept override {
    std::destroy_at(static_cast<Sessions*>(object));
  }
  std::size_t heap_bytes(const void* object) const override {
    return static_cast<const Sessions*>(object)->capacity() * sizeof(Session);
  }
  void encode(const void* object, ByteBuffer& out) const override {
    for (const Session& session : *static_cast<const Sessions*>(object)) out.append_raw(session);
  }
  void decode(std::string_view bytes, void* object) const override {
    for (; bytes.size() >= sizeof(Session); bytes.remove_prefix(sizeof(Session))) {
      std::memcpy(&static_cast<Sessions*>(object)->emplace_back(), bytes.data(), sizeof(Session));
    }
  }
};

class WindowOperator final : public KeyedOperator {
 public:
  WindowOperator(const WindowPlan& plan, const OperatorContext& context)
      : KeyedOperator(context, plan.clock),
        plan_(plan),
        rule_(plan.rule),
        input_(plan.inputs, context),
        host_(plan.spec, context, plan.clock),
        function_(clone_function<abi::WindowFunction>(plan.spec)),
        timers_(store().timers(rule_.domain)),
        records_late_(context.metrics.counter(metric::kRecordsLate)),
        records_filtered_(context.metrics.counter(metric::kRecordsFiltered)) {
    const abi::Type& type = function_->slot_type();
    const StateSpec contents{
        .name = "contents", .signature = type.signature(), .type = make_state_type(type)};
    if (plan.keeps_records) {
      lists_ = &store().list_state(contents);
    } else {
      accumulators_ = &store().value_state(contents);
    }
    if (rule_.has_sessions) {
      sessions_ = &store().value_state(
          {.name = "sessions", .signature = "sessions", .type = std::make_shared<SessionsType>()});
    }
    host_.call([&] { function_->open(host_); });
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  /// The wall clock would never close the windows that are open when the input ends.
  bool ends_processing_time() const override { return true; }

  void process_keyed(std::size_t port, const BatchPtr& batch, Output& out) override {
    const std::span<const StateKey> keys = input_.keys_of(port, *batch);
    const abi::Records& records = records_of(*batch);
    std::vector<std::uint32_t> late;
    std::size_t between_windows = 0;
    host_.call([&] {
      for (std::uint32_t record = 0; record < keys.size(); ++record) {
        const std::int64_t time = time_of(records, record);
        if (rule_.has_sessions ? add_to_session(keys[record], time, records, record)
                               : add_to_windows(keys[record], time, records, record)) {
          continue;
        }
        if (has_fired(time + 1)) {
          late.push_back(record);
        } else {
          ++between_windows;
        }
      }
    });
    records_filtered_.add(between_windows);
    records_late_.add(late.size());
    if (plan_.late_output && !late.empty()) {
      out.emit_to(*plan_.late_output, plan_.inputs.front().codec->take(*batch, late));
    }
  }

  std::int64_t time_of(const abi::Records& records, std::size_t record) const {
    if (rule_.domain == TimeDomain::kProcessing) return now();
    const std::int64_t time = records.timestamps[record];
    if (time >= -kFarthestTime && time <= kFarthestTime) [[likely]] {
      return time;
    }
    throw PermanentError(
        time == abi::kNoTimestamp
            ? "it has event-time windows, but got a record without a timestamp. "
              "Give the source's WatermarkStrategy a timestamp assigner"
            : fmt::format("it got the timestamp {}, which is too far from 1970 to be milliseconds",
                          time));
  }

  bool has_fired(std::int64_t end) const {
    return rule_.domain == TimeDomain::kEvent && rule_.due_time(end) <= watermark();
  }

  /// Returns whether the window may be new.
  bool add(const StateKey& window, const abi::Records& records, std::size_t record) {
    const UpdatedObject slot = lists_ != nullptr ? UpdatedObject{lists_->append(window), true}
                                                 : accumulators_->update(window);
    function_->add(records, record, slot.object);
    return slot.is_new;
  }

  /// These two return whether any window took the record.
  bool add_to_windows(const StateKey& key, std::int64_t time, const abi::Records& records,
                      std::size_t record) {
    bool was_taken = false;
    for (std::int64_t start = rule_.last_start(time);
         start + rule_.size > time && !has_fired(start + rule_.size); start -= rule_.slide) {
      const StateKey window = key.in(scope_of(start));
      if (add(window, records, record)) timers_.set(rule_.due_time(start + rule_.size), window);
      was_taken = true;
    }
    return was_taken;
  }

  bool add_to_session(const StateKey& key, std::int64_t time, const abi::Records& records,
                      std::size_t record) {
    Session joined{.start = time, .end = time + rule_.size, .home = time};
    Sessions& sessions = *static_cast<Sessions*>(sessions_->update(key).object);
    // As in Flink, sessions that only touch are joined too.
    const auto first = std::ranges::lower_bound(sessions, joined.start, {}, &Session::end);
    const auto last = std::ranges::upper_bound(sessions, joined.end, {}, &Session::start);
    if (first == last && has_fired(joined.end)) {
      if (sessions.empty()) sessions_->erase(key);
      return false;
    }

    if (last == sessions.begin()) timers_.set(rule_.due_time(joined.end), key);
    if (first != last) {
      joined = {.start = std::min(joined.start, first->start),
                .end = std::max(joined.end, std::prev(last)->end),
                .home = first->home};
    }
    const StateKey home = key.in(scope_of(joined.home));
    add(home, records, record);
    for (auto session = first; session != last; ++session) {
      if (session != first) move_contents(key.in(scope_of(session->home)), home);
    }
    sessions.insert(sessions.erase(first, last), joined);
    return true;
  }

  void move_contents(const StateKey& from, const StateKey& into) {
    visit_contents(from, [&](const void* slot) {
      function_->merge(
          slot, lists_ != nullptr ? lists_->append(into) : accumulators_->update(into).object);
    });
    erase_contents(from);
  }

  template <typename Visit>
  void visit_contents(const StateKey& window, Visit visit) {
    if (lists_ != nullptr) {
      lists_->for_each(window, [&](const void* slot) { return visit(slot), true; });
    } else if (const void* slot = accumulators_->find(window)) {
      visit(slot);
    } else {
      throw PermanentError("its state lacks an open window");
    }
  }

  void erase_contents(const StateKey& window) {
    if (lists_ != nullptr) return lists_->clear(window);
    accumulators_->erase(window);
  }

  void on_timer(TimeDomain /*domain*/, const Timer& timer, Output& out) override {
    const StateKey key(timer.key);
    const std::optional<Session> window =
        rule_.has_sessions ? close_session(key, timer.time) : window_of(timer);
    if (!window) return;
    const StateKey contents = key.in(scope_of(window->home));
    host_.call(out, [&] {
      visit_contents(contents, [&](const void* slot) { function_->gather(slot); });
      function_->fire(timer.key, window->start, window->end);
    });
    erase_contents(contents);
  }

  Session window_of(const Timer& timer) const {
    const auto start = static_cast<std::int64_t>(read_little_endian<std::uint64_t>(timer.scope));
    return {.start = start, .end = start + rule_.size, .home = start};
  }

  /// Takes out the key's first session if it is due by `time`, and sets the key's next timer.
  std::optional<Session> close_session(const StateKey& key, std::int64_t time) {
    Sessions& sessions = *static_cast<Sessions*>(sessions_->update(key).object);
    std::optional<Session> closed;
    if (!sessions.empty() && rule_.due_time(sessions.front().end) <= time) {
      closed = sessions.front();
      sessions.erase(sessions.begin());
    }
    if (sessions.empty()) {
      sessions_->erase(key);
    } else {
      timers_.set(rule_.due_time(sessions.front().end), key);
    }
    return closed;
  }

  void after_timers(Output& out) override {
    host_.call(out, [&] { function_->flush(); });
  }

  const WindowPlan& plan_;
  const WindowRule rule_;
  KeyedInput input_;
  FunctionHost host_;
  const std::unique_ptr<abi::WindowFunction> function_;
  Timers& timers_;
  /// One of these two holds the windows' contents.
  ValueState* accumulators_ = nullptr;
  ListState* lists_ = nullptr;
  ValueState* sessions_ = nullptr;
  Counter& records_late_;
  Counter& records_filtered_;
};

}  // namespace

void plan_window(const NodeSpec& spec, const PlanContext& context, Node& node) {
  WindowPlan plan{.spec = spec,
                  .inputs = node.inputs,
                  .clock = context.clock,
                  .rule = WindowRule::of(spec),
                  .keeps_records = spec.kind == "window_process",
                  .late_output = spec.option("late output")};
  for (const auto& [name, type] : spec.side_outputs) {
    if (name == plan.late_output && type->id() == spec.inputs.front().type->id()) continue;
    throw UsageError(fmt::format(
        "its side output {} is read, but that is not the tag given to side_output_late_data",
        quote(name)));
  }
  const abi::Type& contents = static_cast<const abi::WindowFunction&>(*spec.function).slot_type();
  node.details = {describe_key(spec), plan.rule.to_string(), "holding " + contents.signature()};
  node.signature = fmt::format("{}; {}", spec.kind, fmt::join(node.details, "; "));
  context.name_state(node);
  node.factory = std::make_shared<FactoryOf<WindowOperator, WindowPlan, KeyedOperatorFactory>>(
      std::move(plan));
}

}  // namespace weir::api
