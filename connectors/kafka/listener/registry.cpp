#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/listener/concurrent_container.h"
#include "weir/listener.h"

namespace weir::listener {
namespace {

/// Catches the first SIGINT or SIGTERM while it lives, on whichever thread that arrives. Several
/// may live at once.
class StopSignal {
 public:
  StopSignal() {
    const std::scoped_lock lock(mutex);
    if (users++ > 0) return;
    has_come = false;
    struct sigaction action{};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int number) {
      if (!has_come.exchange(true)) return;
      (void)std::signal(number, SIG_DFL);
      (void)std::raise(number);
    };
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &before[i]);
  }
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal() {
    const std::scoped_lock lock(mutex);
    if (--users > 0) return;
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before[i], nullptr);
  }

  explicit operator bool() const { return has_come; }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM};

  static inline std::atomic<bool> has_come = false;
  static inline std::mutex mutex;
  static inline int users = 0;
  static inline std::array<struct sigaction, kSignals.size()> before{};
};

}  // namespace

struct Registry::State {
  std::vector<ConcurrentContainer*> all() {
    const std::scoped_lock lock(mutex);
    std::vector<ConcurrentContainer*> list;
    list.reserve(containers.size());
    for (const auto& [id, container] : containers) list.push_back(container.get());
    return list;
  }

  void start(bool is_startup) {
    const std::scoped_lock lock(mutex);
    is_started = !is_closed;
    for (const auto& [id, container] : containers) {
      if (is_started && (!is_startup || container->auto_startup())) container->start();
    }
  }

  std::vector<std::pair<ConcurrentContainer*, std::uint64_t>> begin_stop() {
    const std::scoped_lock lock(mutex);
    is_started = false;
    std::vector<std::pair<ConcurrentContainer*, std::uint64_t>> stopping;
    stopping.reserve(containers.size());
    for (const auto& [id, container] : containers) {
      stopping.emplace_back(container.get(), container->begin_stop());
    }
    return stopping;
  }

  const std::shared_ptr<prometheus::Registry> metrics = std::make_shared<prometheus::Registry>();
  /// No call that waits for a listener is made under it.
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<ConcurrentContainer>, std::less<>> containers;
  std::atomic<bool> is_started = false;
  bool is_closed = false;
};

Registry::Registry() : state_(std::make_unique<State>()) {
  // Makes the log now, so that it outlives a static registry, whose containers log as they stop.
  log::set_status_line("");
}

/// Listeners may use the registry and each other's containers until the last has stopped.
Registry::~Registry() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->is_closed = true;
    state_->is_started = false;
  }
  for (ConcurrentContainer* container : state_->all()) container->close();
  stop();
}

Container& Registry::add(const Endpoint& endpoint, const ContainerFactory& factory,
                         const Listener& listener) {
  const auto refusal = [&](std::string_view why) {
    return std::invalid_argument(fmt::format("listener {}: {}", quote(endpoint.id), why));
  };
  Plan plan;
  Notices notices;
  if (const std::optional<Error> error =
          error_from([&] { plan = make_plan(endpoint, factory, listener.function_, notices); })) {
    throw refusal(error->what());
  }

  const std::scoped_lock lock(state_->mutex);
  if (state_->containers.contains(endpoint.id)) throw refusal("another endpoint has that id");
  for (const std::string& notice : notices) log::info(plan.line(notice));
  auto made = std::make_unique<ConcurrentContainer>(std::move(plan), *state_->metrics);
  Container& container = *state_->containers.emplace(endpoint.id, std::move(made)).first->second;
  if (state_->is_started && endpoint.auto_startup) container.start();
  return container;
}

Container* Registry::find(std::string_view id) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->containers.find(id);
  return found == state_->containers.end() ? nullptr : found->second.get();
}

std::vector<Container*> Registry::containers() const {
  const std::vector<ConcurrentContainer*> all = state_->all();
  return {all.begin(), all.end()};
}

void Registry::startup() { state_->start(true); }

void Registry::start() { state_->start(false); }

void Registry::stop() {
  for (const auto& [container, run] : state_->begin_stop()) container->await_stop(run);
}

void Registry::request_stop() { state_->begin_stop(); }

int Registry::run() {
  const auto has_failure = [&] {
    return std::ranges::contains(containers(), Container::State::kFailed, &Container::state);
  };
  const StopSignal signal;
  startup();
  // A signal handler can wake no condition variable.
  while (!signal && state_->is_started && !has_failure()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  stop();
  return has_failure() ? 1 : 0;
}

std::shared_ptr<prometheus::Registry> Registry::metrics() const { return state_->metrics; }

std::string Registry::metrics_text() const {
  return prometheus::TextSerializer().Serialize(state_->metrics->Collect());
}

}  // namespace weir::listener
