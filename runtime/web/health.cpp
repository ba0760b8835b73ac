#include "runtime/web/health.h"

#include <utility>

#include "base/error.h"

namespace weir {

Health::Watch::Watch(Health& health, Check check) : health_(health) {
  const std::scoped_lock lock(health_.mutex_);
  health_.check_ = std::move(check);
}

Health::Watch::~Watch() {
  const std::scoped_lock lock(health_.mutex_);
  health_.check_ = nullptr;
}

bool Health::is_probe(const http::Request& request) {
  return request.only_reads() && (request.path == "/healthz" || request.path == "/readyz");
}

http::Response Health::answer(const http::Request& probe) const {
  std::optional<std::string> obstacle;
  if (probe.path == "/readyz") {
    const std::scoped_lock lock(mutex_);
    obstacle = "it is starting or stopping";
    if (check_) error_from([&] { obstacle = check_(); });
  }
  return {obstacle ? 503 : 200, obstacle ? "not ready: " + *obstacle + "\n" : "ok\n",
          "text/plain; charset=utf-8"};
}

}  // namespace weir
