#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/listener/container.h"
#include "weir/listener/function.h"
#include "weir/listener/json.h"
#include "weir/listener/record.h"

namespace prometheus {
class Registry;
}

/// Calls a service's functions for Kafka records; see docs/listeners.md. Link Weir::listener.
namespace weir::listener::inline v1 {

/// Owns containers. Any thread may call it, but no listener or callback may destroy it.
class [[gnu::visibility("default")]] Registry {
 public:
  Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  /// Stops the containers. So declare the registry after all that its listeners use.
  ~Registry();

  /// The container lives as long as the registry. If that has started, it starts now, unless its
  /// `auto_startup` is false. Throws std::invalid_argument for a bad setting or a duplicate id.
  Container& add(const Endpoint& endpoint, const ContainerFactory& factory,
                 const Listener& listener);

  /// Null if there is none.
  Container* find(std::string_view id) const;
  /// In the order of their ids.
  std::vector<Container*> containers() const;

  /// Starts the registry, and the containers whose `auto_startup` is true.
  void startup();
  /// Starts the registry, and every container.
  void start();
  /// Stops all containers at once, as Container::stop() does.
  void stop();
  /// The same, but it never waits.
  void request_stop();

  /// For main(): calls startup(), waits for SIGINT, SIGTERM, stop() or a container's failure, and
  /// stops. Returns 1 after a failure, else 0. A second signal ends the process.
  int run();

  /// For a prometheus::Exposer.
  std::shared_ptr<prometheus::Registry> metrics() const;
  /// The same in Prometheus's text format, for a service that has no prometheus-cpp.
  std::string metrics_text() const;

 private:
  struct [[gnu::visibility("hidden")]] State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::listener::inline v1
