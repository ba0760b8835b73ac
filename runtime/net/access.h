#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

/// What a process demands of its peers, and shows to them. Without either part it trusts whoever
/// can reach loopback.
struct Access {
  /// The paths of PEM files, for mutual TLS.
  struct Tls {
    std::string certificate;
    std::string key;
    std::string authority;
    /// For messages: how the keys that name these begin.
    std::string keys = "security.tls.";
  };

  std::string token;
  std::optional<Tls> tls;

  bool is_open() const { return token.empty() && !tls; }
  /// Whether an "authorization" header will do. The time taken tells nothing about the token.
  bool accepts(std::string_view authorization) const;
  /// That header's value; empty if there is no token.
  std::string authorization() const { return token.empty() ? "" : "Bearer " + token; }
  /// Throws UsageError unless the files of `tls`, if any, can be read and fit together.
  void check_files() const;
};

}  // namespace weir
