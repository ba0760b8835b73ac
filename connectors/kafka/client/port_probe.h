#pragma once

#include <cstdint>
#include <string>

namespace weir::kafka {

enum class Wire : std::uint8_t { kUnknown, kPlain, kTls };

/// Finds out whether the broker at "host:port" speaks TLS, by asking for its API versions in plain
/// text. librdkafka cannot tell: it sees only that a broker of the other kind hangs up. Blocks for
/// the name's look-up and up to four seconds.
Wire probe_port(const std::string& address);

}  // namespace weir::kafka
