#include "connectors/kafka/client/key_material.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/x509v3.h>

#include "base/error.h"
#include "connectors/kafka/client/deleter.h"

namespace weir::kafka {
namespace {

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

void free_safes(STACK_OF(PKCS7) * safes) { sk_PKCS7_pop_free(safes, PKCS7_free); }
void free_bags(STACK_OF(PKCS12_SAFEBAG) * bags) {
  sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
}

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

constexpr std::string_view kBegin = "-----BEGIN ";
constexpr std::string_view kDashes = "-----";

/// While it lives, this thread alone has the ciphers that older tools encrypt stores with, such as
/// the RC2 of Java 8. Whatever OpenSSL makes meanwhile must go before it does.
class WithOldCiphers {
 public:
  WithOldCiphers() : before_(OSSL_LIB_CTX_set0_default(context())) {}
  WithOldCiphers(const WithOldCiphers&) = delete;
  WithOldCiphers& operator=(const WithOldCiphers&) = delete;
  ~WithOldCiphers() {
    OSSL_LIB_CTX_set0_default(before_);
    // librdkafka would take what is left here for a failure of its own.
    ERR_clear_error();
  }

 private:
  static OSSL_LIB_CTX* context() {
    static OSSL_LIB_CTX* const context = [] {
      OSSL_LIB_CTX* made = OSSL_LIB_CTX_new();
      for (const char* provider : {"default", "legacy"}) OSSL_PROVIDER_load(made, provider);
      return made;
    }();
    return context;
  }

  OSSL_LIB_CTX* before_;
};

struct Entries {
  std::vector<Certificate> certificates;
  std::vector<Key> keys;
};

Bio reader_of(std::string_view bytes) {
  return Bio(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

void add(Entries& entries, X509* certificate) {
  if (certificate == nullptr) throw UsageError("holds a damaged certificate");
  entries.certificates.emplace_back(certificate);
}

void add(Entries& entries, EVP_PKEY* key, bool is_encrypted) {
  if (key == nullptr) {
    throw UsageError(is_encrypted ? "holds an encrypted key, and 'properties.ssl.key.password' is "
                                    "missing or wrong"
                                  : "holds a damaged key");
  }
  entries.keys.emplace_back(key);
}

/// Java takes any white space between the lines, so options often have a whole block on one.
std::string pem_block(std::string_view label, std::string_view body) {
  std::string lines;
  if (body.contains("Proc-Type:")) {
    lines = body;
  } else {
    for (const char c : body) {
      if (static_cast<unsigned char>(c) <= ' ') continue;
      if (lines.size() % 65 == 0) lines += '\n';
      lines += c;
    }
    lines += '\n';
  }
  return fmt::format("-----BEGIN {0}-----{1}-----END {0}-----\n", label, lines);
}

/// Keys are passed over if there is no `key_password`, not even an empty one.
Entries read_pem(std::string_view text, const std::string* key_password) {
  Entries entries;
  while (text.contains(kBegin)) {
    text.remove_prefix(text.find(kBegin) + kBegin.size());
    const std::string_view label = text.substr(0, text.find(kDashes));
    const std::size_t body = label.size() + kDashes.size();
    const std::size_t end = text.find("-----END ", body);
    if (end == std::string_view::npos) throw UsageError("has a PEM block without an END line");
    const std::string block = pem_block(label, text.substr(body, end - body));
    text.remove_prefix(end);
    // With no password at all, OpenSSL would ask for one on the terminal.
    std::string password = key_password == nullptr ? "" : *key_password;
    if (label.ends_with("CERTIFICATE")) {
      add(entries,
          PEM_read_bio_X509_AUX(reader_of(block).get(), nullptr, nullptr, password.data()));
    } else if (label.ends_with("PRIVATE KEY") && key_password != nullptr) {
      add(entries,
          PEM_read_bio_PrivateKey(reader_of(block).get(), nullptr, nullptr, password.data()),
          block.contains("ENCRYPTED"));
    }
  }
  return entries;
}

EVP_PKEY* decrypt_key(const PKCS12_SAFEBAG* bag, const std::string& password) {
  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> plain(
      PKCS12_decrypt_skey(bag, password.c_str(), -1));
  return plain ? EVP_PKCS82PKEY(plain.get()) : nullptr;
}

void read_bag(const PKCS12_SAFEBAG* bag, const std::string& password,
              const std::string* key_password, Entries& entries) {
  const int kind = PKCS12_SAFEBAG_get_nid(bag);
  if (kind == NID_certBag) add(entries, PKCS12_SAFEBAG_get1_cert(bag));
  if (key_password == nullptr) return;
  if (kind == NID_keyBag) add(entries, EVP_PKCS82PKEY(PKCS12_SAFEBAG_get0_p8inf(bag)), false);
  if (kind != NID_pkcs8ShroudedKeyBag) return;
  // A store that was converted from JKS has one password, whatever the options still say.
  EVP_PKEY* key = decrypt_key(bag, password);
  add(entries, key != nullptr ? key : decrypt_key(bag, *key_password), true);
}

/// PKCS12_parse() would not do: it takes one password, and drops all keys but the first.
Entries read_pkcs12(const StoreContent& store, const std::string* key_password) {
  const Owned<PKCS12, PKCS12_free> file(d2i_PKCS12_bio(reader_of(store.bytes).get(), nullptr));
  if (!file) throw UsageError("is neither PEM nor PKCS#12");
  const char* password = store.password.c_str();
  const char* refusal = store.password.empty() ? "needs a password" : "has another password";
  // As in Java, what is not encrypted can be read without the password.
  if (!store.password.empty() && PKCS12_mac_present(file.get()) != 0 &&
      PKCS12_verify_mac(file.get(), password, -1) == 0) {
    throw UsageError(refusal);
  }
  const Owned<STACK_OF(PKCS7), free_safes> safes(PKCS12_unpack_authsafes(file.get()));
  Entries entries;
  for (int i = 0; i < sk_PKCS7_num(safes.get()); ++i) {
    PKCS7* safe = sk_PKCS7_value(safes.get(), i);
    const Owned<STACK_OF(PKCS12_SAFEBAG), free_bags> bags(
        PKCS7_type_is_encrypted(safe) ? PKCS12_unpack_p7encdata(safe, password, -1)
                                      : PKCS12_unpack_p7data(safe));
    if (!bags) {
      throw UsageError(store.password.empty() ? refusal : "has a cipher that OpenSSL lacks");
    }
    for (int j = 0; j < sk_PKCS12_SAFEBAG_num(bags.get()); ++j) {
      read_bag(sk_PKCS12_SAFEBAG_value(bags.get(), j), store.password, key_password, entries);
    }
  }
  return entries;
}

bool is_pem(const StoreContent& store) { return store.bytes.contains(kBegin); }

Entries read_entries(const StoreContent& store, const std::string* key_password) {
  return is_pem(store) ? read_pem(store.bytes, key_password) : read_pkcs12(store, key_password);
}

template <typename Write>
std::string text_from(Write write) {
  const Bio memory(BIO_new(BIO_s_mem()));
  if (write(memory.get()) == 0) throw UsageError("holds an entry that cannot be written as PEM");
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(memory.get(), &data));
  return {data, size};
}

std::string to_pem(const Certificate& certificate) {
  return text_from([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

}  // namespace

std::string certificates_in(const StoreContent& store) {
  const WithOldCiphers scope;
  const Entries entries = read_entries(store, nullptr);
  std::string pem;
  for (const Certificate& one : entries.certificates) pem += to_pem(one);
  if (pem.empty()) throw UsageError("holds no certificate");
  return pem;
}

ClientIdentity identity_in(const StoreContent& store, const std::string& key_password) {
  const WithOldCiphers scope;
  Entries entries = read_entries(store, &key_password);
  if (entries.keys.empty() && !is_pem(store)) return {};
  if (entries.keys.size() != 1) {
    throw UsageError(fmt::format("must hold one private key, but holds {}", entries.keys.size()));
  }
  const EVP_PKEY* key = entries.keys.front().get();
  ClientIdentity identity{.key = text_from([&](BIO* out) {
                            return PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr,
                                                            nullptr);
                          })};

  // A store keeps no order, and may hold unrelated certificates.
  std::vector<Certificate>& unused = entries.certificates;
  auto next = std::ranges::find_if(
      unused, [&](const Certificate& one) { return X509_check_private_key(one.get(), key) == 1; });
  if (next == unused.end()) throw UsageError("holds no certificate for its private key");
  while (next != unused.end()) {
    const Certificate last = std::move(*next);
    unused.erase(next);
    identity.chain += to_pem(last);
    next = std::ranges::find_if(unused, [&](const Certificate& one) {
      return X509_check_issued(one.get(), last.get()) == X509_V_OK;
    });
  }
  return identity;
}

}  // namespace weir::kafka
