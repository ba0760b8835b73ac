#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "tests/e2e/harness/http_serving.h"

namespace weir::e2e {

/// An OAuth token endpoint that knows one client, and gives it unsigned tokens.
class TokenEndpoint {
 public:
  static constexpr const char* kClientId = "weir";
  static constexpr const char* kSecret = "hunter2-client";

  explicit TokenEndpoint(std::string subject) : subject_(std::move(subject)) {}
  ~TokenEndpoint() { shutdown(listener_.get(), SHUT_RDWR); }

  std::string url() const { return "http://" + port_.address() + "/token"; }

  /// The body of each request so far.
  std::vector<std::string> requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

  /// Of the tokens from now on.
  std::atomic<int> lifetime_seconds = 3600;
  /// Makes it answer with this instead of a token, but with status 200.
  std::atomic<const char*> wrong_answer = nullptr;
  /// Makes it hang up on every request.
  std::atomic<bool> is_down = false;

 private:
  static std::string base64_url(std::string_view bytes) {
    constexpr std::string_view kDigits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    std::string text;
    unsigned bits = 0;
    int count = 0;
    for (const unsigned char byte : bytes) {
      bits = bits << 8 | byte;
      for (count += 8; count >= 6; count -= 6) text += kDigits[bits >> (count - 6) & 63];
    }
    if (count > 0) text += kDigits[bits << (6 - count) & 63];
    return text;
  }

  /// The status and the body.
  std::pair<int, std::string> answer(const std::string& request) const {
    if (!request.contains("Basic " + base64_url(fmt::format("{}:{}", kClientId, kSecret)))) {
      // Careless servers repeat what they were sent.
      return {401, R"({"error":"invalid_client","error_description":"hunter2-wrong is wrong"})"};
    }
    if (const char* body = wrong_answer) return {200, body};
    const auto now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    const std::string claims =
        fmt::format(R"({{"sub":"{}","exp":{}}})", subject_, now + lifetime_seconds);
    return {200, fmt::format(R"({{"access_token":"{}.{}."}})", base64_url(R"({"alg":"none"})"),
                             base64_url(claims))};
  }

  void serve() {
    while (const Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      const std::string request = read_http_message(socket);
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request.substr(request.rfind('\n') + 1));
      if (is_down) continue;
      const auto [status, body] = answer(request);
      send_http_reply(socket, status, body);
    }
  }

  const std::string subject_;
  const ReservedPort port_;
  const Descriptor listener_ = port_.listen();
  std::mutex mutex_;
  std::vector<std::string> requests_;
  std::jthread thread_{[this] { serve(); }};
};

}  // namespace weir::e2e
