#include "cli/stop_signals.h"

#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <utility>

#include "base/log.h"
#include "cli/verbs.h"

namespace weir::cli {
namespace {

sigset_t stop_signal_set() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

void StopSignals::hold() {
  const sigset_t signals = stop_signal_set();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A log reader that goes away must not end the job.
  (void)std::signal(SIGPIPE, SIG_IGN);
}

StopSignals::StopSignals(std::function<void()> on_first)
    : thread_([on_first = std::move(on_first)](const std::stop_token& leaving) {
        const std::stop_callback wake(leaving,
                                      [self = pthread_self()] { pthread_kill(self, SIGINT); });
        const sigset_t signals = stop_signal_set();
        const auto next_signal_came = [&] {
          int signal = 0;
          return sigwait(&signals, &signal) == 0 && !leaving.stop_requested();
        };
        if (!next_signal_came()) return;
        on_first();
        if (!next_signal_came()) return;
        log::set_status_line("");
        log::warn("Exiting at once. Run the job again to go on from its newest checkpoint");
        std::_Exit(kExitFailed);
      }) {}

}  // namespace weir::cli
