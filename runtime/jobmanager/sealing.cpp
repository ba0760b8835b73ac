#include "runtime/jobmanager/sealing.h"

#include <array>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "base/error.h"

namespace weir {
namespace {

constexpr std::size_t kNonceSize = 12;
constexpr std::size_t kTagSize = 16;

using Cipher = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void check(int result) {
  if (result != 1) throw PermanentError("OpenSSL cannot do AES-256-GCM");
}

/// Runs `input` through the cipher into `output`, which is as long.
Cipher transform(bool encrypts, std::string_view key, std::string_view nonce,
                 std::string_view input, char* output) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytes_of(key), key.size(), digest.data());
  Cipher cipher(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  check(EVP_CipherInit_ex(cipher.get(), EVP_aes_256_gcm(), nullptr, digest.data(), bytes_of(nonce),
                          encrypts ? 1 : 0));
  int written = 0;
  check(EVP_CipherUpdate(cipher.get(), reinterpret_cast<unsigned char*>(output), &written,
                         bytes_of(input), static_cast<int>(input.size())));
  return cipher;
}

int finish(const Cipher& cipher) {
  std::array<unsigned char, kTagSize> nothing{};
  int written = 0;
  return EVP_CipherFinal_ex(cipher.get(), nothing.data(), &written);
}

}  // namespace

std::string make_key() {
  std::array<unsigned char, kShortestKey> random{};
  check(RAND_bytes(random.data(), random.size()));
  return fmt::format("{:02x}", fmt::join(random, ""));
}

std::string seal(std::string_view plain, std::string_view key) {
  std::string sealed(kNonceSize + plain.size() + kTagSize, '\0');
  check(RAND_bytes(reinterpret_cast<unsigned char*>(sealed.data()), kNonceSize));
  const Cipher cipher = transform(true, key, sealed, plain, sealed.data() + kNonceSize);
  check(finish(cipher));
  check(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, kTagSize,
                            sealed.data() + kNonceSize + plain.size()));
  return sealed;
}

std::optional<std::string> unseal(std::string_view sealed, std::string_view key) {
  if (sealed.size() < kNonceSize + kTagSize) return std::nullopt;
  std::string plain(sealed.size() - kNonceSize - kTagSize, '\0');
  std::string tag(sealed.substr(kNonceSize + plain.size()));
  const Cipher cipher =
      transform(false, key, sealed, sealed.substr(kNonceSize, plain.size()), plain.data());
  check(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, kTagSize, tag.data()));
  if (finish(cipher) != 1) return std::nullopt;
  return plain;
}

}  // namespace weir
