#pragma once

#include <concepts>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/detail/abi.h"
#include "weir/detail/adapters.h"
#include "weir/detail/records.h"
#include "weir/functions.h"
#include "weir/time.h"

/// Streams. They are cheap handles that describe a job, and are good only while it is being built.
/// A stream may be read by any number of operators.
namespace weir::inline v1 {

template <typename T>
class DataStream;
template <typename T>
class OperatorStream;
template <typename K, typename T>
class KeyedStream;
template <typename K, typename T>
class WindowedStream;
template <typename In1, typename In2>
class ConnectedStreams;
template <typename K, typename In1, typename In2>
class ConnectedKeyedStreams;
template <typename T>
class KafkaSink;

namespace detail {

/// The outputs that make up a stream, and how their records reach its reader.
struct Stream {
  struct Part {
    abi::NodeId node = 0;
    std::string side_output;
    abi::Routing routing = abi::Routing::kForward;
    std::shared_ptr<const abi::KeySelector> keys;
  };

  Stream routed(abi::Routing routing,
                const std::shared_ptr<const abi::KeySelector>& keys = nullptr) const {
    Stream stream = *this;
    for (Part& part : stream.parts) {
      part.routing = routing;
      part.keys = keys;
    }
    return stream;
  }

  void check_same_job(const Stream& other) const {
    if (graph != other.graph) throw std::logic_error("two streams are of different jobs");
  }

  void feed(abi::NodeId node, std::size_t port) const {
    for (const Part& part : parts) {
      graph->add_input(node, port, part.node, part.side_output, *type, part.routing, part.keys);
    }
  }

  /// Adds a node that reads this stream.
  abi::NodeId into(std::string_view kind, std::shared_ptr<const abi::Function> function) const {
    const abi::NodeId node = graph->add_node(kind, std::move(function));
    feed(node, 0);
    return node;
  }

  abi::Graph* graph = nullptr;
  const abi::Type* type = nullptr;
  std::vector<Part> parts;
};

template <typename T>
Stream output_of(abi::Graph& graph, abi::NodeId node, const std::string& side_output = "") {
  return {&graph, &type_of<T>(), {{node, side_output, abi::Routing::kForward, nullptr}}};
}

template <typename T>
class PrintSink final : public Sink<T> {
 public:
  void write(const T& value) override {
    std::ostringstream line;
    line << value << '\n';
    const std::string text = std::move(line).str();
    check(std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
    flush();
  }
  void flush() override { check(std::fflush(stdout) == 0); }

 private:
  static void check(bool has_worked) {
    if (!has_worked) throw std::runtime_error("cannot write to standard output");
  }
};

}  // namespace detail

/// The settings of an operator. `Self` is an OperatorStream or a DataStreamSink.
template <typename Self>
class OperatorSettings {
 public:
  /// Names its state in checkpoints, so that an edited job keeps it.
  Self uid(std::string_view uid) const { return set("uid", uid); }
  /// Names it in plans, metrics and errors.
  Self name(std::string_view name) const { return set("name", name); }
  /// Overrides the job's, even at a rescale.
  Self set_parallelism(int subtasks) const { return set("parallelism", std::to_string(subtasks)); }

 private:
  friend Self;

  OperatorSettings(abi::Graph& graph, abi::NodeId node) : graph_(&graph), node_(node) {}

  Self set(std::string_view key, std::string_view value) const {
    graph_->set_option(node_, key, value);
    return static_cast<const Self&>(*this);
  }

  abi::Graph* graph_;
  abi::NodeId node_;
};

class DataStreamSink : public OperatorSettings<DataStreamSink> {
 public:
  DataStreamSink(abi::Graph& graph, abi::NodeId node) : OperatorSettings(graph, node) {}
};

template <typename T>
class DataStream {
 public:
  explicit DataStream(detail::Stream stream) : stream_(std::move(stream)) {}

  /// `function` is an `Out(const T&)`.
  template <typename F>
  auto map(F function) const {
    static_assert(std::is_invocable_v<F&, const T&>, "map takes an Out(const T&)");
    using Out = detail::ResultOf<F&, const T&>;
    static_assert(!std::is_void_v<Out>, "the function of a map must return a value");
    return transform<detail::Shape::kMap, Out>("map", std::move(function));
  }

  /// Keeps the records for which `keep`, a `bool(const T&)`, is true.
  template <typename F>
  OperatorStream<T> filter(F keep) const {
    static_assert(std::is_invocable_r_v<bool, F&, const T&>, "filter takes a bool(const T&)");
    return transform<detail::Shape::kFilter, T>("filter", std::move(keep));
  }

  /// `function` is a `void(const T&, Collector<Out>&)`.
  template <typename Out = T, typename F>
  OperatorStream<Out> flat_map(F function) const {
    static_assert(std::is_invocable_v<F&, const T&, Collector<Out>&>,
                  "flat_map<Out> takes a void(const T&, weir::Collector<Out>&); did you name Out?");
    return transform<detail::Shape::kFlatMap, Out>("flat_map", std::move(function));
  }

  template <typename F>
  auto process(F function) const {
    using Base = ProcessFunction<T, typename F::Output>;
    static_assert(std::derived_from<F, Base>,
                  "process takes a weir::ProcessFunction<T, Out>; a keyed function needs key_by");
    return add<typename F::Output>(
        "process", std::make_shared<detail::Process<Base, F, T, void>>(std::move(function)));
  }

  /// `select` is a `K(const T&)` or a field. Subtasks share it, and it must always give a record
  /// the same key.
  template <typename F>
  [[nodiscard]] auto key_by(F select) const {
    static_assert(std::is_invocable_v<const F&, const T&>,
                  "key_by takes a K(const T&) that is not mutable, or a field such as &T::id");
    return KeyedStream<detail::KeyOf<F, T>, T>(stream_.routed(
        abi::Routing::kHash, std::make_shared<detail::KeySelectorOf<T, F>>(std::move(select))));
  }

  /// Prefer to give the strategy to the source, which keeps a watermark for each partition.
  OperatorStream<T> assign_timestamps_and_watermarks(const WatermarkStrategy<T>& strategy) const {
    const abi::NodeId node = stream_.into("watermarks", nullptr);
    strategy.describe(*stream_.graph, node);
    return {*stream_.graph, node};
  }

  /// The records of all the streams.
  template <std::derived_from<DataStream>... Others>
  [[nodiscard]] DataStream union_with(const Others&... others) const {
    detail::Stream all = stream_;
    for (const DataStream* other : {static_cast<const DataStream*>(&others)...}) {
      all.check_same_job(other->stream_);
      all.parts.insert(all.parts.end(), other->stream_.parts.begin(), other->stream_.parts.end());
    }
    return DataStream(std::move(all));
  }

  template <typename In2>
  [[nodiscard]] ConnectedStreams<T, In2> connect(const DataStream<In2>& second) const {
    stream_.check_same_job(second.stream_);
    return {*this, second};
  }

  /// Spreads records evenly over the next operator's subtasks.
  [[nodiscard]] DataStream rebalance() const {
    return DataStream(stream_.routed(abi::Routing::kRebalance));
  }
  /// Sends each record to all the next operator's subtasks.
  [[nodiscard]] DataStream broadcast() const {
    return DataStream(stream_.routed(abi::Routing::kBroadcast));
  }

  DataStreamSink sink_to(const KafkaSink<T>& sink) const { return sink.describe(stream_); }

  template <typename F>
  DataStreamSink sink_to(F sink) const {
    abi::Graph& graph = *stream_.graph;
    if constexpr (requires { typename F::Committable; }) {
      using Base = TwoPhaseSink<T, typename F::Committable>;
      static_assert(std::derived_from<F, Base>, "the sink is for another type than the stream's");
      const abi::NodeId node = stream_.into(
          "two_phase_sink", std::make_shared<detail::SinkOf<T, Base, F>>(std::move(sink)));
      graph.set_option(node, "state", Codec<typename F::Committable>::signature());
      return {graph, node};
    } else {
      static_assert(std::derived_from<F, Sink<T>>,
                    "sink_to takes a KafkaSink<T>, Sink<T> or TwoPhaseSink<T, Committable> of the "
                    "stream's type T");
      return {graph, stream_.into(
                         "sink", std::make_shared<detail::SinkOf<T, Sink<T>, F>>(std::move(sink)))};
    }
  }

  /// Writes a line for each record to the standard output of the process that runs the subtask.
  DataStreamSink print() const {
    static_assert(
        requires(std::ostream& out, const T& value) { out << value; },
        "print needs an operator<< for the stream's type; or map it to a string first");
    return sink_to(detail::PrintSink<T>()).name("print");
  }

 private:
  template <typename>
  friend class DataStream;
  template <typename, typename>
  friend class KeyedStream;
  template <typename, typename>
  friend class ConnectedStreams;

  template <typename Out>
  OperatorStream<Out> add(std::string_view kind, std::shared_ptr<const abi::Function> code) const {
    return {*stream_.graph, stream_.into(kind, std::move(code))};
  }

  template <detail::Shape Kind, typename Out, typename F>
  OperatorStream<Out> transform(std::string_view kind, F function) const {
    return add<Out>(kind,
                    std::make_shared<detail::Transform<Kind, T, Out, F>>(std::move(function)));
  }

  detail::Stream stream_;
};

/// The main output of one operator.
template <typename T>
class OperatorStream : public DataStream<T>, public OperatorSettings<OperatorStream<T>> {
 public:
  OperatorStream(abi::Graph& graph, abi::NodeId node)
      : DataStream<T>(detail::output_of<T>(graph, node)),
        OperatorSettings<OperatorStream>(graph, node) {}

  template <typename Side>
  [[nodiscard]] DataStream<Side> side_output(const OutputTag<Side>& tag) const {
    return DataStream<Side>(detail::output_of<Side>(*this->graph_, this->node_, tag.name()));
  }
};

/// All records of one key reach the same subtask of the next operator.
template <typename K, typename T>
class KeyedStream : public DataStream<T> {
 public:
  using DataStream<T>::DataStream;
  using DataStream<T>::connect;

  template <typename F>
  auto process(F function) const {
    using Base = KeyedProcessFunction<K, T, typename F::Output>;
    static_assert(std::derived_from<F, Base>,
                  "after key_by, process takes a weir::KeyedProcessFunction<K, T, Out> with the "
                  "stream's key and record types");
    return this->template add<typename F::Output>(
        "keyed_process", std::make_shared<detail::Process<Base, F, T, void>>(std::move(function)));
  }

  /// Folds each record into its key's value so far with a `T(T so_far, const T&)`, and emits that.
  template <typename F>
  OperatorStream<T> reduce(F function) const {
    static_assert(std::is_invocable_r_v<T, F&, T, const T&>, "reduce takes a T(T, const T&)");
    return this->template add<T>(
        "reduce", std::make_shared<detail::RollingReduce<T, F>>(std::move(function)));
  }

  [[nodiscard]] WindowedStream<K, T> window(const WindowAssigner& assigner) const {
    return {this->stream_, assigner};
  }

  template <typename K2, typename In2>
  [[nodiscard]] ConnectedKeyedStreams<K, T, In2> connect(const KeyedStream<K2, In2>& second) const {
    static_assert(std::is_same_v<K, K2>, "connected streams must have the same type of key");
    this->stream_.check_same_job(second.stream_);
    return {this->stream_, second.stream_};
  }
};

/// A window fires once, and what it emits has the timestamp `end - 1`. A record is late if all its
/// windows have fired.
template <typename K, typename T>
class WindowedStream {
 public:
  WindowedStream(detail::Stream stream, const WindowAssigner& assigner)
      : stream_(std::move(stream)), assigner_(assigner) {}

  /// Late records are always counted. This also sends them to a side output of the result.
  [[nodiscard]] WindowedStream side_output_late_data(const OutputTag<T>& tag) const {
    WindowedStream windows = *this;
    windows.late_output_ = tag.name();
    return windows;
  }

  /// `function` is a `T(T so_far, const T&)`, and `finish` an `Out(const K&, TimeWindow, T)`.
  template <typename F, typename Finish = detail::KeepResult>
  auto reduce(F function, Finish finish = {}) const {
    static_assert(std::is_invocable_r_v<T, F&, T, const T&>, "reduce takes a T(T, const T&)");
    return fold<T, T>("window_reduce", std::move(function), std::move(finish));
  }

  /// `finish` is an `Out(const K&, TimeWindow, Result)`.
  template <typename F, typename Finish = detail::KeepResult>
  auto aggregate(F function, Finish finish = {}) const {
    using Acc = typename F::Accumulator;
    static_assert(std::derived_from<F, AggregateFunction<T, Acc, typename F::Output>>,
                  "aggregate takes a weir::AggregateFunction<T, Acc, Out> of the stream's type T");
    return fold<Acc, typename F::Output>("window_aggregate", std::move(function),
                                         std::move(finish));
  }

  /// Keeps the records themselves, for a
  /// `void(const K&, TimeWindow, const std::vector<T>&, Collector<Out>&)`.
  template <typename Out = T, typename F>
  OperatorStream<Out> process(F function) const {
    static_assert(
        std::is_invocable_v<F&, const K&, TimeWindow, const std::vector<T>&, Collector<Out>&>,
        "process<Out> takes a void(const K&, weir::TimeWindow, const std::vector<T>&, "
        "weir::Collector<Out>&); did you name Out?");
    return add<Out>("window_process",
                    std::make_shared<detail::BufferingWindow<K, T, Out, F>>(std::move(function)));
  }

 private:
  template <typename Acc, typename Result, typename F, typename Finish>
  auto fold(std::string_view kind, F function, Finish finish) const {
    static_assert(std::is_invocable_v<Finish&, const K&, TimeWindow, const Result&>,
                  "a window's second function is an Out(const K&, weir::TimeWindow, Result)");
    using Out = detail::ResultOf<Finish&, const K&, TimeWindow, const Result&>;
    return add<Out>(kind,
                    std::make_shared<detail::FoldingWindow<K, T, Acc, Out, F, Finish>>(
                        detail::FoldAndFinish<F, Finish>{std::move(function), std::move(finish)}));
  }

  template <typename Out>
  OperatorStream<Out> add(std::string_view kind, std::shared_ptr<const abi::Function> code) const {
    const abi::NodeId node = stream_.into(kind, std::move(code));
    assigner_.describe(*stream_.graph, node);
    if (late_output_) stream_.graph->set_option(node, "late output", *late_output_);
    return {*stream_.graph, node};
  }

  detail::Stream stream_;
  WindowAssigner assigner_;
  std::optional<std::string> late_output_;
};

/// Two streams that one operator reads, in no fixed order between them.
template <typename In1, typename In2>
class ConnectedStreams {
 public:
  ConnectedStreams(DataStream<In1> first, DataStream<In2> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  template <typename F1, typename F2>
  [[nodiscard]] auto key_by(F1 select1, F2 select2) const {
    return first_.key_by(std::move(select1)).connect(second_.key_by(std::move(select2)));
  }

  template <typename F>
  OperatorStream<typename F::Output> process(F function) const {
    using Base = CoProcessFunction<In1, In2, typename F::Output>;
    static_assert(std::derived_from<F, Base>,
                  "after connect, process takes a weir::CoProcessFunction<In1, In2, Out>; a keyed "
                  "function needs both streams keyed");
    const abi::NodeId node = first_.stream_.into(
        "process", std::make_shared<detail::Process<Base, F, In1, In2>>(std::move(function)));
    second_.stream_.feed(node, 1);
    return {*first_.stream_.graph, node};
  }

 private:
  DataStream<In1> first_;
  DataStream<In2> second_;
};

/// Records of equal keys share their state and timers, whichever stream they are of.
template <typename K, typename In1, typename In2>
class ConnectedKeyedStreams {
 public:
  ConnectedKeyedStreams(detail::Stream first, detail::Stream second)
      : first_(std::move(first)), second_(std::move(second)) {}

  template <typename F>
  OperatorStream<typename F::Output> process(F function) const {
    using Base = KeyedCoProcessFunction<K, In1, In2, typename F::Output>;
    static_assert(std::derived_from<F, Base>,
                  "for connected keyed streams, process takes a "
                  "weir::KeyedCoProcessFunction<K, In1, In2, Out> with their types");
    const abi::NodeId node = first_.into(
        "keyed_process", std::make_shared<detail::Process<Base, F, In1, In2>>(std::move(function)));
    second_.feed(node, 1);
    return {*first_.graph, node};
  }

 private:
  detail::Stream first_;
  detail::Stream second_;
};

}  // namespace weir::inline v1
