#include "base/host_certificates.h"

#include <cstdlib>

#include "base/file.h"

namespace weir {

std::optional<std::string> host_certificate_bundle() {
  const char* const named = std::getenv("SSL_CERT_FILE");
  if (named != nullptr && *named != '\0') return named;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (path_exists(path)) return path;
  }
  return std::nullopt;
}

}  // namespace weir
