#pragma once

#include <optional>
#include <string>

namespace weir {

/// The PEM file of the certificate authorities that this machine trusts: $SSL_CERT_FILE, or else
/// its distribution's. A library would look only where it was built to.
std::optional<std::string> host_certificate_bundle();

}  // namespace weir
