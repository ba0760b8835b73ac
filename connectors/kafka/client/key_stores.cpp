#include "connectors/kafka/client/key_stores.h"

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "connectors/kafka/client/key_material.h"

namespace weir::kafka {
namespace {

constexpr std::size_t kLargestStore = std::size_t{16} << 20;

std::string value_of(const Properties& properties, std::string_view prefix, std::string_view name) {
  return text_in(properties, fmt::format("{}{}", prefix, name));
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

/// Java's own formats start with a magic number.
void refuse_java_format(std::string_view bytes, const std::string& path) {
  const bool is_jks = bytes.starts_with("\xFE\xED\xFE\xED");
  if (!is_jks && !bytes.starts_with("\xCE\xCE\xCE\xCE")) return;
  const std::filesystem::path from = absolute_path(path);
  std::filesystem::path to = std::filesystem::path(from).replace_extension("p12");
  if (to == from) to.replace_extension("converted.p12");
  // keytool gives up on a key whose password differs from the new store's.
  throw UsageError(fmt::format(
      "is a {0} file, which only Java reads. Convert it to PKCS#12, with its key's password if it "
      "has one, and name the new file instead: keytool -importkeystore -srckeystore {1} "
      "-srcstoretype {0} -destkeystore {2} -deststoretype PKCS12",
      is_jks ? "JKS" : "JCEKS", shell_word(from.string()), shell_word(to.string())));
}

/// Gives `use` the store whose properties start with `prefix`, if there is one: the text in
/// `inline_text`, or else the file. Errors get the store's name.
template <typename Use>
void open_store(const Properties& properties, std::string_view prefix, std::string inline_text,
                std::string_view inline_name, Use use) {
  const std::string path = value_of(properties, prefix, "location");
  const bool is_inline = !inline_text.empty();
  if (!is_inline && path.empty()) return;
  const std::string_view suffix = is_inline ? inline_name : "location";
  const std::string option =
      prefix == kTokenEndpointTrust
          ? fmt::format("{}{} in 'properties.sasl.jaas.config'", kBrokerTrust, suffix)
          : fmt::format("'properties.{}{}'", prefix, suffix);

  StoreContent store{std::move(inline_text), value_of(properties, prefix, "password")};
  if (!is_inline) {
    if (const auto error = error_from([&] { store.bytes = read_file(path, kLargestStore); })) {
      throw Error(error->restart_can_help() ? ErrorKind::kTransient : ErrorKind::kUsage,
                  fmt::format("cannot use {}: {}", option, error->what()));
    }
  }
  if (const auto error = error_from([&] {
        refuse_java_format(store.bytes, path);
        use(store);
      })) {
    throw UsageError(fmt::format("cannot use {}: {} {}", option,
                                 is_inline ? "its text" : quote_path(path), error->what()));
  }
}

/// `own` starts librdkafka's names for the same thing.
void open_trust_store(Properties& properties, std::string_view prefix, const std::string& own) {
  open_store(
      properties, prefix, value_of(properties, prefix, "certificates"), "certificates",
      [&](const StoreContent& store) { properties[own + "pem"] += "\n" + certificates_in(store); });
  if (properties.contains(own + "pem")) return;
  // OpenSSL would look only where it was built to, which need not be where this host keeps them.
  const char* chosen = std::getenv("SSL_CERT_FILE");
  if (chosen == nullptr || *chosen == '\0') chosen = std::getenv("SSL_CERT_DIR");
  properties.try_emplace(own + "location", chosen == nullptr || *chosen == '\0' ? "probe" : chosen);
}

void open_key_store(Properties& properties) {
  constexpr std::string_view kPrefix = "ssl.keystore.";
  const std::string text =
      value_of(properties, kPrefix, "key") + value_of(properties, kPrefix, "certificate.chain");
  open_store(properties, kPrefix, text, "key", [&](const StoreContent& store) {
    ClientIdentity identity = identity_in(store, text_in(properties, "ssl.key.password"));
    if (identity.key.empty()) return;
    properties["ssl.key.pem"] = std::move(identity.key);
    properties["ssl.certificate.pem"] = std::move(identity.chain);
  });
}

}  // namespace

Properties open_key_stores(Properties properties) {
  if (to_upper(text_in(properties, "security.protocol")).ends_with("SSL")) {
    open_trust_store(properties, kBrokerTrust, "ssl.ca.");
    open_key_store(properties);
  }
  if (properties.contains("sasl.oauthbearer.method")) {
    open_trust_store(properties, kTokenEndpointTrust, "https.ca.");
  }
  std::erase_if(properties, [](const auto& entry) {
    return entry.first.starts_with("ssl.keystore.") || entry.first.starts_with(kBrokerTrust) ||
           entry.first.starts_with(kTokenEndpointTrust);
  });
  return properties;
}

}  // namespace weir::kafka
