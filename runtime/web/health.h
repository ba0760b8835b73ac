#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/web/http.h"

namespace weir {

/// Answers a supervisor's probes: /healthz while the process serves, and /readyz while it can do
/// its work. Safe from any thread.
class Health {
 public:
  /// Says why the process is not ready, or nothing if it is.
  using Check = std::function<std::optional<std::string>()>;

  /// Puts a check in place for as long as it lasts. Without one, the process is not ready.
  class Watch {
   public:
    Watch(Health& health, Check check);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    Health& health_;
  };

  static bool is_probe(const http::Request& request);
  http::Response answer(const http::Request& probe) const;

 private:
  mutable std::mutex mutex_;
  Check check_;
};

}  // namespace weir
