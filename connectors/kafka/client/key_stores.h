#pragma once

#include <array>
#include <string_view>

#include "connectors/kafka/client/properties.h"

/// Java's trust stores and key stores, in PEM or PKCS#12.
namespace weir::kafka {

/// The Java client's properties that stay as they are until open_key_stores().
inline constexpr auto kStoreProperties = std::to_array<std::string_view>({
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.keystore.type",
    "ssl.truststore.certificates",
    "ssl.truststore.location",
    "ssl.truststore.password",
    "ssl.truststore.type",
});

/// How the names of a trust store's properties start. Users give the second in 'sasl.jaas.config'.
inline constexpr std::string_view kBrokerTrust = "ssl.truststore.";
inline constexpr std::string_view kTokenEndpointTrust = "https.truststore.";

/// Reads the stores, and replaces their properties by the PEM text that librdkafka takes. Where
/// there is no trust store, names the host's certificates. Each client does this as it starts, so
/// only machines that connect need the files, and a restart takes up new ones. Throws UsageError.
Properties open_key_stores(Properties properties);

}  // namespace weir::kafka
