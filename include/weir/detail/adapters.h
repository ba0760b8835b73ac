#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/codec.h"
#include "weir/detail/abi.h"
#include "weir/detail/outputs.h"
#include "weir/detail/records.h"
#include "weir/functions.h"
#include "weir/state.h"

/// Turns a job's typed functions into those that libweir.so calls.
namespace weir::inline v1::detail {

template <typename F>
void open_if_rich(F& function, const RuntimeContext& context) {
  if constexpr (std::is_base_of_v<RichFunction, F>) {
    static_cast<RichFunction&>(function).open(context);
  }
}

template <typename F>
void close_if_rich(F& function) {
  if constexpr (std::is_base_of_v<RichFunction, F>) static_cast<RichFunction&>(function).close();
}

/// Implements abi::Function for `Self`, which holds an `F` and is an `Interface`.
template <typename Self, typename Interface, typename F>
class Adapter : public Interface {
  static_assert(std::is_copy_constructible_v<F>,
                "each subtask gets a copy of a function: hold what cannot be copied in a "
                "std::shared_ptr, and create it in open()");

 public:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): each Self inherits it.
  explicit Adapter(F function) : function_(std::move(function)) {}

  std::unique_ptr<abi::Function> clone() const final { return std::make_unique<Self>(function_); }
  void open(abi::Host& host) final {
    outputs_.host = &host;
    open_if_rich(function_, RuntimeContext(host));
  }
  void close() final { close_if_rich(function_); }
  void flush() final { outputs_.flush(); }

 protected:
  template <typename T, typename Visit>
  void for_each(const abi::Records& records, std::size_t begin, std::size_t end, Visit visit) {
    const std::vector<T>& values = values_of<T>(records);
    for (std::size_t i = begin; i < end; ++i) {
      outputs_.timestamp = records.timestamps[i];
      visit(values[i]);
    }
  }

  F function_;
  Outputs outputs_;
};

enum class Shape : std::uint8_t { kMap, kFilter, kFlatMap };

template <Shape Kind, typename In, typename Out, typename F>
class Transform final : public Adapter<Transform<Kind, In, Out, F>, abi::Processor, F> {
 public:
  using Transform::Adapter::Adapter;

  void declare_state(abi::KeyedState& /*state*/) override {}
  void on_timer(TimeDomain /*domain*/, Timestamp /*time*/) override {}

  void process(std::size_t /*port*/, const abi::Records& records, std::size_t begin,
               std::size_t end) override {
    Collector<Out> out(this->outputs_);
    this->template for_each<In>(records, begin, end, [&](const In& value) {
      if constexpr (Kind == Shape::kMap) {
        out.collect(std::invoke(this->function_, value));
      } else if constexpr (Kind == Shape::kFilter) {
        if (std::invoke(this->function_, value)) out.collect(value);
      } else {
        std::invoke(this->function_, value, out);
      }
    });
  }
};

/// For the four process functions. `Base` is the one that `F` derives from; `In2` may be void.
template <typename Base, typename F, typename In1, typename In2>
class Process final : public Adapter<Process<Base, F, In1, In2>, abi::Processor, F> {
 public:
  using Process::Adapter::Adapter;

  void declare_state(abi::KeyedState& state) override {
    state_ = &state;
    if constexpr (kIsKeyed) {
      StateRegistry states(state);
      function().declare_state(states);
    }
  }

  void process([[maybe_unused]] std::size_t port, const abi::Records& records, std::size_t begin,
               std::size_t end) override {
    Context context = make_context(TimeDomain::kEventTime);
    Collector<typename Base::Output> out(this->outputs_);
    if constexpr (std::is_void_v<In2>) {
      this->template for_each<In1>(records, begin, end, [&](const In1& value) {
        function().process_element(value, context, out);
      });
    } else if (port == 0) {
      this->template for_each<In1>(records, begin, end, [&](const In1& value) {
        function().process_element1(value, context, out);
      });
    } else {
      this->template for_each<In2>(records, begin, end, [&](const In2& value) {
        function().process_element2(value, context, out);
      });
    }
  }

  void on_timer([[maybe_unused]] TimeDomain domain, [[maybe_unused]] Timestamp time) override {
    if constexpr (kIsKeyed) {
      this->outputs_.timestamp = domain == TimeDomain::kEventTime ? time : kNoTimestamp;
      Context context = make_context(domain);
      Collector<typename Base::Output> out(this->outputs_);
      function().on_timer(time, context, out);
    }
  }

 private:
  using Context = typename Base::Context;
  static constexpr bool kIsKeyed = !std::is_same_v<Context, ProcessContext>;

  Base& function() { return this->function_; }

  Context make_context([[maybe_unused]] TimeDomain domain) {
    if constexpr (kIsKeyed) {
      return Context(this->outputs_, *state_, domain);
    } else {
      return Context(this->outputs_);
    }
  }

  abi::KeyedState* state_ = nullptr;
};

/// Folds `value` into `slot`, with a `T(T, const T&)`.
template <typename T, typename F>
void reduce_into(std::optional<T>& slot, const T& value, F& reduce) {
  if (slot) {
    T reduced = std::invoke(reduce, std::move(*slot), value);
    slot.emplace(std::move(reduced));
  } else {
    slot.emplace(value);
  }
}

template <typename T, typename F>
class RollingReduce final : public Adapter<RollingReduce<T, F>, abi::Processor, F> {
 public:
  using RollingReduce::Adapter::Adapter;

  void declare_state(abi::KeyedState& state) override {
    reduced_ = {state, state.declare(abi::StateKind::kValue, "reduced", type_of<T>(), nullptr,
                                     std::nullopt, false)};
  }
  void on_timer(TimeDomain /*domain*/, Timestamp /*time*/) override {}

  void process(std::size_t /*port*/, const abi::Records& records, std::size_t begin,
               std::size_t end) override {
    this->template for_each<T>(records, begin, end, [&](const T& value) {
      std::optional<T>& slot = slot_at<T>(reduced_.update());
      reduce_into(slot, value, this->function_);
      this->outputs_.template add<T>(*slot);
    });
  }

 private:
  StateHandle reduced_;
};

/// The parts of a window that folds its records as they come, and how it finishes.
template <typename Fold, typename Finish>
struct FoldAndFinish {
  Fold fold;
  Finish finish;
};

/// The finish of a window whose result is emitted as it is.
struct KeepResult {
  template <typename K, typename T>
  T operator()(const K& /*key*/, TimeWindow /*window*/, T result) const {
    return result;
  }
};

/// `Fold` is an AggregateFunction, or else a reduce function.
template <typename K, typename T, typename Acc, typename Out, typename Fold, typename Finish>
class FoldingWindow final : public Adapter<FoldingWindow<K, T, Acc, Out, Fold, Finish>,
                                           abi::WindowFunction, FoldAndFinish<Fold, Finish>> {
 public:
  using FoldingWindow::Adapter::Adapter;

  const abi::Type& slot_type() const override { return type_of<Acc>(); }

  void add(const abi::Records& records, std::size_t index, void* slot) override {
    std::optional<Acc>& accumulator = slot_at<Acc>(slot);
    Fold& fold = this->function_.fold;
    if constexpr (kAggregates) {
      if (!accumulator) accumulator.emplace(fold.create_accumulator());
      fold.add(values_of<T>(records)[index], *accumulator);
    } else {
      reduce_into<T>(accumulator, values_of<T>(records)[index], fold);
    }
  }

  void merge(const void* from_slot, void* into_slot) override {
    if constexpr (kAggregates) {
      this->function_.fold.merge(value_at<Acc>(from_slot), slot_at<Acc>(into_slot).value());
    } else {
      reduce_into(slot_at<T>(into_slot), value_at<T>(from_slot), this->function_.fold);
    }
  }

  void gather(const void* slot) override { gathered_ = &value_at<Acc>(slot); }

  void fire(std::string_view key, Timestamp start, Timestamp end) override {
    auto& [fold, finish] = this->function_;
    const TimeWindow window{start, end};
    this->outputs_.timestamp = end - 1;
    Collector<Out> out(this->outputs_);
    if constexpr (kAggregates) {
      out.collect(std::invoke(finish, decode<K>(key), window, fold.get_result(*gathered_)));
    } else {
      out.collect(std::invoke(finish, decode<K>(key), window, *gathered_));
    }
  }

 private:
  static constexpr bool kAggregates = requires { typename Fold::Accumulator; };

  const Acc* gathered_ = nullptr;
};

template <typename K, typename T, typename Out, typename F>
class BufferingWindow final
    : public Adapter<BufferingWindow<K, T, Out, F>, abi::WindowFunction, F> {
 public:
  using BufferingWindow::Adapter::Adapter;

  const abi::Type& slot_type() const override { return type_of<T>(); }
  void add(const abi::Records& records, std::size_t index, void* slot) override {
    slot_at<T>(slot).emplace(values_of<T>(records)[index]);
  }
  void merge(const void* from_slot, void* into_slot) override {
    slot_at<T>(into_slot).emplace(value_at<T>(from_slot));
  }
  void gather(const void* slot) override { gathered_.push_back(value_at<T>(slot)); }

  void fire(std::string_view key, Timestamp start, Timestamp end) override {
    const std::vector<T> values = std::exchange(gathered_, {});
    this->outputs_.timestamp = end - 1;
    Collector<Out> out(this->outputs_);
    std::invoke(this->function_, decode<K>(key), TimeWindow{start, end}, values, out);
  }

 private:
  std::vector<T> gathered_;
};

template <typename F>
class SourceOf final : public Adapter<SourceOf<F>, abi::SourceFunction, F> {
 public:
  using SourceOf::Adapter::Adapter;

  std::vector<std::string> create_splits() override {
    std::vector<std::string> encoded;
    for (const auto& split : source().create_splits()) encoded.push_back(encode<Split>(split));
    return encoded;
  }
  void add_split(std::string_view bytes) override { splits_.push_back(decode<Split>(bytes)); }
  std::string save_split(std::size_t split) const override { return encode(splits_[split]); }

  ReadStatus read(std::size_t split) override {
    Collector<typename F::Output> out(this->outputs_);
    return source().read(splits_[split], out);
  }
  std::size_t gathered() const override { return this->outputs_.gathered(); }

 private:
  using Split = typename F::Split;

  Source<typename F::Output, Split>& source() { return this->function_; }

  std::vector<Split> splits_;
};

/// `Base` is the Sink or TwoPhaseSink that `F` derives from.
template <typename T, typename Base, typename F>
class SinkOf final : public Adapter<SinkOf<T, Base, F>, abi::SinkFunction, F> {
 public:
  using SinkOf::Adapter::Adapter;

  void write(const abi::Records& records) override {
    for (const auto& value : values_of<T>(records)) sink().write(value);
  }

  std::optional<std::string> prepare() override {
    if constexpr (kHasTwoPhases) {
      if (const auto committable = sink().prepare()) return encode(*committable);
    } else {
      sink().flush();
    }
    return std::nullopt;
  }
  void commit([[maybe_unused]] std::string_view committable) override {
    if constexpr (kHasTwoPhases) sink().commit(decode<typename Base::Committable>(committable));
  }
  void abort([[maybe_unused]] std::uint64_t next_attempt) override {
    if constexpr (kHasTwoPhases) sink().abort(next_attempt);
  }

 private:
  static constexpr bool kHasTwoPhases = !std::is_same_v<Base, Sink<T>>;

  Base& sink() { return this->function_; }
};

}  // namespace weir::inline v1::detail
