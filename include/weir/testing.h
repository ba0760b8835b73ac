#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weir/data_stream.h"
#include "weir/detail/abi.h"
#include "weir/detail/adapters.h"
#include "weir/detail/records.h"
#include "weir/time.h"

namespace weir::inline v1 {

/// A stream that a test feeds. It must not outlive its harness.
template <typename T>
class TestInput : public DataStream<T> {
 public:
  void send(T value, Timestamp timestamp = kNoTimestamp) const {
    auto records = std::make_unique<detail::RecordsOf<T>>();
    records->values.push_back(std::move(value));
    records->timestamps.push_back(timestamp);
    harness_->send(node_, std::move(records));
  }
  void send_watermark(Timestamp watermark) const { harness_->send_watermark(node_, watermark); }

 private:
  friend class TestHarness;

  TestInput(abi::Harness& harness, abi::NodeId node)
      : DataStream<T>(detail::output_of<T>(harness.graph(), node)),
        harness_(&harness),
        node_(node) {}

  abi::Harness* harness_;
  abi::NodeId node_;
};

/// What a stream has carried. Both calls take the records that have come since the last call.
template <typename T>
class TestOutput {
 public:
  std::vector<T> take() const {
    std::vector<T> values;
    for (auto& [value, timestamp] : take_with_timestamps()) values.push_back(std::move(value));
    return values;
  }
  std::vector<std::pair<T, Timestamp>> take_with_timestamps() const {
    return std::exchange(*records_, {});
  }

 private:
  friend class TestHarness;

  std::shared_ptr<std::vector<std::pair<T, Timestamp>>> records_ =
      std::make_shared<std::vector<std::pair<T, Timestamp>>>();
};

/// The state of all the operators of a harness. It may outlive the harness.
class TestSnapshot {
 private:
  friend class TestHarness;

  explicit TestSnapshot(std::shared_ptr<const void> state) : state_(std::move(state)) {}

  std::shared_ptr<const void> state_;
};

/// Runs operators and sinks of your own with real state, as one subtask each, on the calling
/// thread. Build streams from input() first; anything that feeds them starts the operators. Each
/// call returns once all that it causes has happened, and throws what would fail a job.
class TestHarness {
 public:
  TestHarness() {
    constexpr abi::Build kBuild = abi::this_build();
    harness_.reset(abi::weir_create_harness(&kBuild));
  }

  template <typename T>
  TestInput<T> input() {
    return {*harness_, harness_->graph().add_node("test_input", nullptr)};
  }

  template <typename T>
  TestOutput<T> output(const DataStream<T>& stream) {
    TestOutput<T> output;
    stream.process(Keeper<T>(output)).name("output");
    return output;
  }

  /// Processing time starts at 0, and moves only by this.
  void set_processing_time(Timestamp time) { harness_->set_processing_time(time); }
  /// Ends the job as the end of bounded input does: windows fire, and sinks commit and close.
  void end_input() { harness_->end_input(); }

  /// Takes a checkpoint. Two-phase sinks prepare, and commit only at complete_checkpoint().
  TestSnapshot snapshot() { return TestSnapshot(harness_->snapshot()); }
  void complete_checkpoint() { harness_->complete_checkpoint(); }
  /// Starts new operators from `snapshot`, as after a crash. It may be of another harness, and is
  /// refused if the state does not fit.
  void restore(const TestSnapshot& snapshot) { harness_->restore(snapshot.state_); }

 private:
  template <typename T>
  class Keeper final : public ProcessFunction<T, T> {
   public:
    explicit Keeper(TestOutput<T> output) : output_(std::move(output)) {}

    void process_element(const T& value, ProcessContext& context, Collector<T>& /*out*/) override {
      output_.records_->emplace_back(value, context.timestamp());
    }

   private:
    TestOutput<T> output_;
  };

  std::unique_ptr<abi::Harness> harness_;
};

}  // namespace weir::inline v1
