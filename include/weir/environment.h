#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/data_stream.h"
#include "weir/detail/abi.h"
#include "weir/detail/adapters.h"
#include "weir/functions.h"
#include "weir/time.h"

namespace weir::inline v1 {

template <typename T>
class KafkaSource;

namespace detail {

template <typename T>
class CollectionSource final : public Source<T, std::uint64_t> {
 public:
  explicit CollectionSource(std::vector<T> values)
      : values_(std::make_shared<const std::vector<T>>(std::move(values))) {}

  bool is_bounded() const override { return true; }
  std::vector<std::uint64_t> create_splits() override { return {0}; }
  ReadStatus read(std::uint64_t& next, Collector<T>& out) override {
    if (next >= values_->size()) return ReadStatus::kEndOfSplit;
    out.collect((*values_)[next++]);
    return ReadStatus::kMoreAvailable;
  }

 private:
  std::shared_ptr<const std::vector<T>> values_;
};

}  // namespace detail

/// Where a job describes itself.
class Environment {
 public:
  explicit Environment(abi::Graph& graph) : graph_(graph) {}
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  /// Sets a key of the job's configuration, as SQL's SET does. `-p` and `-D` win over it.
  void configure(std::string_view key, std::string_view value) { graph_.configure(key, value); }
  /// Sets 'execution.checkpointing.interval'.
  void enable_checkpointing(Duration interval) {
    configure("execution.checkpointing.interval", std::to_string(interval.count()) + "ms");
  }

  /// All that follows `--` on the command line.
  std::vector<std::string> arguments() const { return graph_.arguments(); }
  /// The value of `--name VALUE` or `--name=VALUE` among them. Unless the job calls arguments(), an
  /// argument that it never asks for is an error.
  std::string parameter(std::string_view name) const {
    if (std::optional<std::string> value = graph_.parameter(name)) return *std::move(value);
    throw std::invalid_argument("it needs the argument --" + std::string(name) +
                                ", which goes after '--' on the command line");
  }
  std::string parameter(std::string_view name, std::string_view otherwise) const {
    return graph_.parameter(name).value_or(std::string(otherwise));
  }

  /// Checkpoints know a source by `name`, unless it has a uid.
  template <typename T>
  OperatorStream<T> from_source(const KafkaSource<T>& source, const WatermarkStrategy<T>& strategy,
                                std::string_view name) {
    return add_source(source.describe(graph_), strategy, name);
  }

  template <typename F, typename T>
  OperatorStream<T> from_source(F source, const WatermarkStrategy<T>& strategy,
                                std::string_view name) {
    static_assert(std::derived_from<F, Source<T, typename F::Split>>,
                  "from_source takes a KafkaSource<T> or a Source<T, Split>, and a "
                  "WatermarkStrategy of the same T");
    const bool is_bounded = static_cast<Source<T, typename F::Split>&>(source).is_bounded();
    const abi::NodeId node =
        graph_.add_node("source", std::make_shared<detail::SourceOf<F>>(std::move(source)));
    graph_.set_option(node, "bounded", is_bounded ? "true" : "false");
    graph_.set_option(node, "state", Codec<typename F::Split>::signature());
    return add_source(node, strategy, name);
  }

  /// A bounded source, which one subtask reads in order.
  template <typename T>
  OperatorStream<T> from_collection(std::vector<T> values, std::string_view name) {
    return from_source(detail::CollectionSource<T>(std::move(values)),
                       WatermarkStrategy<T>::no_watermarks(), name)
        .set_parallelism(1);
  }

 private:
  template <typename T>
  OperatorStream<T> add_source(abi::NodeId node, const WatermarkStrategy<T>& strategy,
                               std::string_view name) {
    strategy.describe(graph_, node);
    graph_.set_option(node, "source name", name);
    return {graph_, node};
  }

  abi::Graph& graph_;
};

}  // namespace weir::inline v1

/// Makes a shared library a job. Write it once, outside any namespace, with the name of a
/// `void(weir::Environment&)`. Every process that takes part in the job calls that function,
/// perhaps several times and from several threads, and it must describe the same job each time.
#define WEIR_JOB(describe)                                                              \
  extern "C" [[gnu::visibility("default")]] void weir_job_v1(weir::abi::Graph& graph) { \
    weir::Environment environment(graph);                                               \
    (describe)(environment);                                                            \
  }                                                                                     \
  [[gnu::used, gnu::section(".note.weir"), gnu::aligned(4)]]                            \
  constexpr weir::abi::BuildNote kWeirBuildNote {                                       \
    .build = weir::abi::this_build()                                                    \
  }
