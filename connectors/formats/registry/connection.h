#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "connectors/formats/registry/settings.h"

namespace weir::registry {

struct Reply {
  long status = 0;
  std::string body;
};

/// HTTP with a registry, for one plain thread.
class Connection {
 public:
  static constexpr std::size_t kLargestReply = std::size_t{16} << 20;

  /// Reads the key stores, and throws if they cannot be used. `settings` must outlive it.
  Connection(const Settings& settings, std::stop_token cancelled);
  ~Connection();

  /// A POST if there is a body, else a GET. Throws a TransientError if no reply comes, and a
  /// PermanentError if another try would fail alike, as with a certificate that is not trusted.
  Reply send(const std::string& url, const std::string& body);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// `text` as one segment of a URL's path.
std::string path_segment(std::string_view text);

}  // namespace weir::registry
