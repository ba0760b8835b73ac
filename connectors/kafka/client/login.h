#pragma once

#include <array>
#include <string_view>

#include "connectors/kafka/client/properties.h"

namespace weir::kafka {

/// The Java client's properties that only translate_login() reads.
inline constexpr auto kLoginProperties = std::to_array<std::string_view>({
    "sasl.client.callback.handler.class",
    "sasl.jaas.config",
    "sasl.login.callback.handler.class",
    "sasl.login.class",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.jwt.retriever.class",
});

/// Adds the SASL login that `options` describe in Java's terms to `properties`, which hold all the
/// other options already. Throws OptionError for a login that is incomplete or cannot be done.
void translate_login(const OptionReader& options, Properties& properties, Notices& notices);

}  // namespace weir::kafka
