#include "base/blocking.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/log_context.h"

namespace weir {

Deadline::Deadline(Duration limit, std::stop_token cancelled)
    : limit_(limit), end_(Clock::now() + limit), cancelled_(std::move(cancelled)) {}

Duration Deadline::slice(Duration longest) const {
  if (cancelled_.stop_requested()) throw Cancelled();
  return std::max(Duration(1), std::min(longest, std::chrono::ceil<Duration>(end_ - Clock::now())));
}

void Deadline::back_off(Duration pause) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, cancelled_, slice(pause), [] { return false; });
  if (cancelled_.stop_requested()) throw Cancelled();
}

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::optional<Error>> errors(count);
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
      threads.emplace_back(log::in_context(log::current_context(), [&, index] {
        errors[index] = error_from([&] { work(index); });
      }));
    }
  }
  std::optional<Error> chosen;
  for (const std::optional<Error>& error : errors) {
    if (error && (!chosen || (chosen->restart_can_help() && !error->restart_can_help()))) {
      chosen = error;
    }
  }
  if (chosen) throw Error(*chosen);
}

}  // namespace weir
