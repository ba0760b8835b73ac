#pragma once

#include <stop_token>

#include "base/blocking.h"
#include "base/error.h"

/// How a format waits for something outside, such as a schema registry, without blocking a thread
/// that other subtasks share.
namespace weir {

/// Decoder::decode and an EncoderFactory throw this while an answer is on its way. The call has had
/// no effect, and is to be repeated after kFormatRetryPause. The format ends the wait itself, with
/// a result or with another error.
class FormatNotReady : public TransientError {
 public:
  FormatNotReady() : TransientError("the format is waiting for an answer") {}
};

inline constexpr Duration kFormatRetryPause{10};

/// Repeats `call` until it throws no FormatNotReady. For plain threads. Throws Cancelled.
template <typename Call>
auto when_format_is_ready(const std::stop_token& cancelled, const Call& call) {
  while (true) {
    try {
      return call();
    } catch (const FormatNotReady&) {
      Deadline(kFormatRetryPause, cancelled).back_off(kFormatRetryPause);
    }
  }
}

}  // namespace weir
