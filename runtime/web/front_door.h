#pragma once

#include <functional>
#include <utility>

#include "runtime/web/health.h"
#include "runtime/web/http.h"

namespace weir {

/// The REST port. It serves the probes and the web page, which hold no secret, to anyone. All else
/// it passes on, if the request shows the right access.
class FrontDoor final : public http::Service {
 public:
  /// It may throw an Error, which becomes a refusal.
  using Api = std::function<http::Response(const http::Request&)>;

  /// `health` must outlive it.
  FrontDoor(Access access, const Health& health, Api api)
      : access_(std::move(access)), health_(health), api_(std::move(api)) {}

  std::variant<std::size_t, http::Response> admit(const http::Request& head) override;
  http::Response answer(const http::Request& request) override;
  http::Response refusal(int status, const std::string& reason) override;

 private:
  const Access access_;
  const Health& health_;
  const Api api_;
};

/// A standby's answer: that of the leader at `leader`, if there is one.
http::Response forward_to_leader(const std::optional<Address>& leader, const Access& access,
                                 http::Request request);

}  // namespace weir
