#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "runtime/api/blueprint.h"
#include "runtime/api/node_kind.h"
#include "runtime/api/user_code.h"
#include "runtime/graph/operator.h"
#include "weir/detail/abi.h"

namespace weir::api {

/// A copy of the node's function, which is an `Interface` by the node's kind.
template <typename Interface>
std::unique_ptr<Interface> clone_function(const NodeSpec& spec) {
  return std::unique_ptr<Interface>(static_cast<Interface*>(
      call_user_code("", [&] { return spec.function->clone(); }).release()));
}

/// What one subtask's function sees of the runtime. Declare it before the function.
class FunctionHost final : public abi::Host {
 public:
  using Emitter = std::function<void(std::unique_ptr<abi::Records>)>;

  /// The references must outlive it.
  FunctionHost(const NodeSpec& spec, const OperatorContext& context,
               WallClock clock = epoch_millis_now)
      : spec_(spec), context_(context), clock_(std::move(clock)) {}

  /// Calls the job's code. A failure of Weir's own beneath it is thrown even if that code caught
  /// it, since records or state would else be lost in silence.
  template <typename Work>
  void call(Work&& work) {
    try {
      std::forward<Work>(work)();
    } catch (...) {
      if (!failure_) rethrow_from_user_code("");
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  /// As above, for code that may emit.
  template <typename Work>
  void call(Output& out, Work&& work) {
    out_ = &out;
    call(std::forward<Work>(work));
  }

  /// Runs Weir's own code for the job's code.
  template <typename Work>
  decltype(auto) serve(Work&& work) {
    try {
      return std::forward<Work>(work)();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
      throw;
    }
  }

  /// Sends the main output there instead.
  void divert(Emitter emitter) { emitter_ = std::move(emitter); }
  void set_watermark(Watermark watermark) { watermark_ = watermark; }
  /// Records in the main output since the last call.
  std::size_t take_emitted_count() { return std::exchange(emitted_, 0); }

  std::size_t subtask() const override { return context_.subtask; }
  std::size_t parallelism() const override { return context_.parallelism; }
  std::uint64_t attempt() const override { return context_.attempt.value(); }
  bool is_cancelled() const override { return context_.cancelled.stop_requested(); }
  std::int64_t watermark() const override { return watermark_; }
  std::int64_t processing_time() const override { return clock_(); }
  void emit(std::string_view side_output, std::unique_ptr<abi::Records> records) override;

 private:
  void check_type(std::string_view side_output, const abi::Records& records) const;

  const NodeSpec& spec_;
  const OperatorContext& context_;
  const WallClock clock_;
  Output* out_ = nullptr;
  Emitter emitter_;
  Watermark watermark_ = kNoWatermark;
  std::size_t emitted_ = 0;
  std::exception_ptr failure_;
};

}  // namespace weir::api
