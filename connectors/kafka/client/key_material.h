#pragma once

#include <string>

/// Turns the content of a store, PEM or PKCS#12, into plain PEM. Failures are UsageErrors whose
/// message continues "the store ...", and holds nothing of the content or the passwords.
namespace weir::kafka {

struct StoreContent {
  std::string bytes;
  /// Of a PKCS#12 file.
  std::string password;
};

/// Every certificate in the store; there must be one.
std::string certificates_in(const StoreContent& store);

struct ClientIdentity {
  /// Not encrypted.
  std::string key;
  /// The key's certificate, then its issuers.
  std::string chain;
};

/// The store's one private key. Empty for a PKCS#12 store with none, which Java's client takes too.
ClientIdentity identity_in(const StoreContent& store, const std::string& key_password);

}  // namespace weir::kafka
