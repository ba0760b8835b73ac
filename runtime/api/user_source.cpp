#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/little_endian.h"
#include "runtime/api/event_time.h"
#include "runtime/api/function_host.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/pieces.h"
#include "runtime/api/record_batch.h"
#include "runtime/graph/split_watermarks.h"
#include "runtime/metrics/names.h"

namespace weir::api {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLargestBatch = 1024;
/// A split that gives its records slowly must not hold them back for long.
constexpr Duration kLongestTurn = 5ms;
/// How long a split that had nothing rests.
constexpr Duration kPause = 10ms;

struct SourcePlan {
  NodeSpec spec;
  EventTime event_time;
  bool is_bounded = false;
};

/// A piece of state is a split's watermark and then the split. One that has ended is left out.
std::string piece_of(Watermark watermark, std::string_view split) {
  std::string piece;
  append_little_endian(piece, static_cast<std::uint64_t>(watermark));
  return piece.append(split);
}

class UserSource final : public Source {
 public:
  UserSource(const SourcePlan& plan, const OperatorContext& context)
      : plan_(plan),
        context_(context),
        host_(plan.spec, context),
        function_(clone_function<abi::SourceFunction>(plan.spec)),
        watermarks_(nullptr),
        records_in_(context.metrics.counter(metric::kRecordsIn)) {
    for (const std::string& piece : decode_pieces(context.restored.bytes)) {
      const std::string split = piece.substr(sizeof(Watermark));
      watermarks_.add_split(static_cast<Watermark>(read_little_endian<std::uint64_t>(piece)));
      open_.push_back({.index = open_.size()});
      host_.call([&] { function_->add_split(split); });
    }
    host_.call([&] { function_->open(host_); });
  }

  Status poll(Output& out) override {
    const TimePoint now = Clock::now();
    const auto split = std::ranges::find_if(
        open_, [&](const Split& candidate) { return candidate.rests_until <= now; });
    const bool has_read = split != open_.end();
    if (has_read) {
      // Splits take turns.
      std::rotate(open_.begin(), split + 1, open_.end());
      if (!read(open_.back(), now, out)) open_.pop_back();
    }
    watermarks_.publish(out);

    wake_at_.reset();
    if (open_.empty()) return plan_.is_bounded ? Status::kEnded : Status::kWaiting;
    if (has_read) return Status::kMore;
    const TimePoint next = std::ranges::min(open_, {}, &Split::rests_until).rests_until;
    wake_at_ = epoch_millis_now() + std::chrono::ceil<Duration>(next - now).count();
    return Status::kWaiting;
  }

  std::optional<std::int64_t> next_work_at() const override { return wake_at_; }
  void work(Output& /*out*/) override {
    wake_at_.reset();
    context_.wake();
  }

  void snapshot(const Barrier& /*barrier*/, SnapshotDone done) override {
    std::vector<std::string> pieces;
    host_.call([&] {
      for (const Split& split : open_) {
        pieces.push_back(
            piece_of(watermarks_.of_split(split.index), function_->save_split(split.index)));
      }
    });
    done({.bytes = encode_pieces(pieces)});
  }

  void close() override {
    host_.call([&] { function_->close(); });
  }

 private:
  struct Split {
    std::size_t index = 0;
    TimePoint rests_until;
    TimePoint last_record_at = Clock::now();
  };

  /// Returns whether the split goes on.
  bool read(Split& split, TimePoint now, Output& out) {
    host_.divert([&](std::unique_ptr<abi::Records> records) {
      watermarks_.observe(split.index, plan_.event_time.stamp(*records));
      records_in_.add(records->timestamps.size());
      out.emit(std::make_shared<RecordBatch>(std::move(records)));
    });
    const std::size_t limit = std::min(kLargestBatch, out.batch_limit());
    abi::ReadStatus status{};
    host_.call([&] {
      std::size_t reads = 0;
      do {
        status = function_->read(split.index);
      } while (status == abi::ReadStatus::kMoreAvailable && ++reads < limit &&
               function_->gathered() < limit && Clock::now() < now + kLongestTurn);
      function_->flush();
    });

    if (host_.take_emitted_count() > 0) {
      split.last_record_at = Clock::now();
      watermarks_.set_idle(split.index, false);
    }
    if (status == abi::ReadStatus::kNothingAvailable) {
      split.rests_until = Clock::now() + kPause;
      const std::optional<Duration>& timeout = plan_.event_time.idle_timeout();
      if (timeout && now >= split.last_record_at + *timeout)
        watermarks_.set_idle(split.index, true);
    }
    if (status == abi::ReadStatus::kEndOfSplit) watermarks_.end_split(split.index);
    return status != abi::ReadStatus::kEndOfSplit;
  }

  const SourcePlan& plan_;
  const OperatorContext& context_;
  FunctionHost host_;
  const std::unique_ptr<abi::SourceFunction> function_;
  SplitWatermarks watermarks_;
  std::vector<Split> open_;
  std::optional<std::int64_t> wake_at_;
  Counter& records_in_;
};

class SplitDealer final : public Coordinator {
 public:
  SplitDealer(const NodeSpec& spec, CoordinatorContext context)
      : spec_(spec), context_(std::move(context)) {}

  Attempt survey() override { return {}; }

  OperatorState prepare(Attempt /*attempt*/, const std::string& /*lineage*/) override {
    std::vector<std::vector<std::string>> hands(context_.parallelism);
    std::size_t dealt = 0;
    for (std::string& piece : pieces()) hands[dealt++ % hands.size()].push_back(std::move(piece));
    OperatorState state;
    for (const auto& hand : hands) state.subtasks.push_back({.bytes = encode_pieces(hand)});
    return state;
  }

 private:
  std::vector<std::string> pieces() const {
    std::vector<std::string> all;
    if (context_.saved) {
      for (const SubtaskState& subtask : context_.saved->state.subtasks) {
        std::ranges::move(decode_pieces(subtask.bytes), std::back_inserter(all));
      }
      return all;
    }
    all = call_user_code(spec_.failure_prefix(), [&] {
      return clone_function<abi::SourceFunction>(spec_)->create_splits();
    });
    for (std::string& split : all) split = piece_of(kNoWatermark, split);
    return all;
  }

  const NodeSpec& spec_;
  const CoordinatorContext context_;
};

class UserSourceFactory final : public FactoryOf<UserSource, SourcePlan> {
 public:
  using FactoryOf::FactoryOf;

  std::shared_ptr<Coordinator> create_coordinator(
      const CoordinatorContext& context) const override {
    return std::make_shared<SplitDealer>(plan_.spec, context);
  }
};

}  // namespace

void plan_user_source(const NodeSpec& spec, const PlanContext& /*context*/, Node& node) {
  SourcePlan plan{spec, EventTime(spec), spec.option("bounded") == "true"};
  // Not "source:", which says that the state is a Kafka source's.
  node.uid = "splits:" + identity_of_source(spec);
  node.signature = "splits " + spec.option("state").value_or("");
  node.details = {node.signature, plan.is_bounded ? "bounded" : "unbounded",
                  plan.event_time.to_string()};
  node.factory = std::make_shared<UserSourceFactory>(std::move(plan));
}

}  // namespace weir::api
