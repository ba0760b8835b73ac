#include "runtime/net/access.h"

#include <openssl/crypto.h>

namespace weir {

bool Access::accepts(std::string_view authorization) const {
  if (token.empty()) return true;
  const std::string wanted = this->authorization();
  return authorization.size() == wanted.size() &&
         CRYPTO_memcmp(authorization.data(), wanted.data(), wanted.size()) == 0;
}

}  // namespace weir
