#include "runtime/net/access.h"

#include <memory>

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/ssl.h>

#include "base/error.h"
#include "base/file.h"

namespace weir {

bool Access::accepts(std::string_view authorization) const {
  if (token.empty()) return true;
  const std::string wanted = this->authorization();
  return authorization.size() == wanted.size() &&
         CRYPTO_memcmp(authorization.data(), wanted.data(), wanted.size()) == 0;
}

void Access::check_files() const {
  if (!tls) return;
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  SSL_CTX_free);
  // Otherwise OpenSSL would ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto require = [this](int result, const char* name, const std::string& path,
                              const char* wanted) {
    if (result == 1) return;
    const std::string key = tls->keys + name;
    if (const auto error = error_from([&] { File::open_for_reading(path); })) {
      throw UsageError(fmt::format("'{}' is unusable: {}", key, error->what()));
    }
    throw UsageError(fmt::format("'{}' is unusable: {} is not {}", key, quote_path(path), wanted));
  };
  require(SSL_CTX_use_certificate_chain_file(context.get(), tls->certificate.c_str()),
          "certificate", tls->certificate, "a PEM certificate");
  require(SSL_CTX_use_PrivateKey_file(context.get(), tls->key.c_str(), SSL_FILETYPE_PEM), "key",
          tls->key, "the certificate's key, as PEM without a password");
  require(SSL_CTX_load_verify_file(context.get(), tls->authority.c_str()), "ca", tls->authority,
          "a PEM certificate");
}

}  // namespace weir
