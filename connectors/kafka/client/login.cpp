#include "connectors/kafka/client/login.h"

#include <algorithm>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/kafka/client/jaas.h"
#include "connectors/kafka/client/key_stores.h"

namespace weir::kafka {
namespace {

constexpr const char* kJaas = "sasl.jaas.config";
constexpr const char* kMechanism = "sasl.mechanism";
constexpr const char* kEndpoint = "sasl.oauthbearer.token.endpoint.url";
constexpr const char* kClientId = "sasl.oauthbearer.client.id";
constexpr const char* kClientSecret = "sasl.oauthbearer.client.secret";
constexpr const char* kScope = "sasl.oauthbearer.scope";
constexpr std::string_view kSupported =
    "Weir logs in with PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or a client certificate";

constexpr std::string_view kPlainModule = "plain.PlainLoginModule";
constexpr std::string_view kScramModule = "scram.ScramLoginModule";
constexpr std::string_view kOAuthModule = "oauthbearer.OAuthBearerLoginModule";

/// Kafka's own classes whose work librdkafka does too.
constexpr auto kStandardClasses = std::to_array<std::string_view>({
    "authenticator.DefaultLogin",
    "authenticator.SaslClientCallbackHandler",
    "oauthbearer.ClientCredentialsJwtRetriever",
    "oauthbearer.DefaultJwtRetriever",
    "oauthbearer.OAuthBearerLoginCallbackHandler",
    "oauthbearer.internals.OAuthBearerSaslClientCallbackHandler",
    "oauthbearer.secured.OAuthBearerLoginCallbackHandler",
});

/// Flink's SQL connector, like others, shades Kafka by putting a prefix before its packages.
bool is_class(std::string_view given, std::string_view name) {
  return given.ends_with(fmt::format("org.apache.kafka.common.security.{}", name));
}

[[noreturn]] void refuse(const OptionReader& options, std::string_view key, std::string_view what) {
  options.fail(key, fmt::format("asks for {}, which is not supported. {}", what, kSupported));
}

void refuse_msk_iam(const OptionReader& options, std::string_view key, std::string_view value) {
  if (value == "AWS_MSK_IAM" || value.contains("amazon.msk.")) {
    refuse(options, key, "Amazon MSK's IAM login");
  }
}

std::optional<JaasEntry> read_jaas(const OptionReader& options) {
  const std::string text = options.text(kJaas).value_or("");
  if (trim(text).empty()) return std::nullopt;
  JaasEntry entry;
  if (const auto error = error_from([&] { entry = parse_jaas(text); })) {
    options.fail(kJaas, error->what());
  }
  const std::string& name = entry.login_module;
  refuse_msk_iam(options, kJaas, name);
  if (name.ends_with("Krb5LoginModule")) refuse(options, kJaas, "Kerberos");
  if (!is_class(name, kPlainModule) && !is_class(name, kScramModule) &&
      !is_class(name, kOAuthModule)) {
    // Anything but a module's name may be a misplaced secret.
    refuse(options, kJaas, name.ends_with("LoginModule") ? quote(name) : "an unknown login module");
  }
  if (equals_ignore_case(text_in(entry.options, "tokenauth"), "true")) {
    refuse(options, kJaas, "a delegation token");
  }
  return entry;
}

void check_classes(const OptionReader& options) {
  for (const std::string_view key : kLoginProperties) {
    const std::string name(trim(options.text(key).value_or("")));
    if (!key.ends_with(".class") || name.empty()) continue;
    refuse_msk_iam(options, key, name);
    if (std::ranges::none_of(kStandardClasses, [&](auto known) { return is_class(name, known); })) {
      refuse(options, key, "the Java class " + quote(name));
    }
  }
}

std::string mechanism_of(const OptionReader& options, const std::optional<JaasEntry>& jaas,
                         const Properties& properties) {
  if (properties.contains(kMechanism)) return to_upper(properties.at(kMechanism));
  if (!jaas) return "GSSAPI";
  if (is_class(jaas->login_module, kScramModule)) {
    options.fail(kMechanism, "is required: 'SCRAM-SHA-256' or 'SCRAM-SHA-512'");
  }
  return is_class(jaas->login_module, kPlainModule) ? "PLAIN" : "OAUTHBEARER";
}

void translate_password(const OptionReader& options, const std::optional<JaasEntry>& jaas,
                        Properties& properties) {
  for (const std::string name : {"username", "password"}) {
    const std::string own = "sasl." + name;
    if (!jaas) {
      if (properties.contains(own)) continue;
      options.fail(kJaas, fmt::format("is required, or else {} and {}",
                                      quote(options.full_key("sasl.username")),
                                      quote(options.full_key("sasl.password"))));
    }
    if (!jaas->options.contains(name)) options.fail(kJaas, "gives no " + name);
    if (!properties.emplace(own, jaas->options.at(name)).second) {
      options.fail(own, "cannot be set together with " + quote(options.full_key(kJaas)));
    }
  }
}

/// As java.net.URLEncoder does it.
std::string form_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
        std::string_view(".-*_").contains(c)) {
      encoded += c;
    } else {
      encoded += c == ' ' ? "+" : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

/// As in Java's client, a property wins over an option of the login module.
void take_oauth_options(const OptionMap& jaas, Properties& properties) {
  constexpr std::string_view kExtension = "extension_";
  std::string extensions;
  for (const auto& [name, value] : jaas) {
    if (name == "clientId") properties.try_emplace(kClientId, value);
    if (name == "clientSecret") properties.try_emplace(kClientSecret, value);
    if (name == "scope" && !trim(value).empty()) properties.try_emplace(kScope, trim(value));
    if (name.starts_with(kBrokerTrust) && !value.empty()) {
      properties[std::string(kTokenEndpointTrust) + name.substr(kBrokerTrust.size())] = value;
    }
    if (!name.starts_with(kExtension)) continue;
    extensions +=
        fmt::format("{}{}=", extensions.empty() ? "" : ",", name.substr(kExtension.size()));
    for (const char c : value) {
      if (c == ',' || c == '\\') extensions += '\\';
      extensions += c;
    }
  }
  if (!extensions.empty()) properties.try_emplace("sasl.oauthbearer.extensions", extensions);
}

void translate_oauth(const OptionReader& options, const std::optional<JaasEntry>& jaas,
                     Properties& properties) {
  if (jaas) take_oauth_options(jaas->options, properties);
  // A login in librdkafka's own terms is left to it.
  if (equals_ignore_case(text_in(properties, "sasl.oauthbearer.method"), "oidc") ||
      properties.contains("enable.sasl.oauthbearer.unsecure.jwt")) {
    return;
  }
  const std::string url = to_lower(trim(options.required(kEndpoint)));
  if (!url.starts_with("https://") && !url.starts_with("http://")) {
    options.fail(kEndpoint, "must start with https:// or http://");
  }
  const auto require = [&](const char* own, std::string_view in_jaas, std::string_view java) {
    if (properties.contains(own)) return;
    options.fail(
        fmt::format("sasl.oauthbearer.client.credentials.{}", java),
        fmt::format("is required, or else {} in {}", in_jaas, quote(options.full_key(kJaas))));
  };
  require(kClientId, "clientId", "client.id");
  require(kClientSecret, "clientSecret", "client.secret");
  properties["sasl.oauthbearer.method"] = "oidc";

  // librdkafka puts all three into its request as they are.
  if (properties.contains(kScope)) properties[kScope] = form_encoded(properties[kScope]);
  if (options.boolean("sasl.oauthbearer.header.urlencode").value_or(false)) {
    for (const char* name : {kClientId, kClientSecret}) {
      properties[name] = form_encoded(properties[name]);
    }
  }
}

}  // namespace

void translate_login(const OptionReader& options, Properties& properties, Notices& notices) {
  refuse_msk_iam(options, kMechanism, trim(options.text(kMechanism).value_or("")));
  const std::optional<JaasEntry> jaas = read_jaas(options);
  if (!to_upper(text_in(properties, "security.protocol")).starts_with("SASL_")) {
    for (const std::string_view key : kLoginProperties) {
      if (!options.has(key)) continue;
      notices.push_back(fmt::format("{} has no effect: {} is not SASL_SSL or SASL_PLAINTEXT",
                                    quote(options.full_key(key)),
                                    quote(options.full_key("security.protocol"))));
    }
    return;
  }
  check_classes(options);

  const std::string mechanism = mechanism_of(options, jaas, properties);
  if (mechanism == "PLAIN" || mechanism == "SCRAM-SHA-256" || mechanism == "SCRAM-SHA-512") {
    translate_password(options, jaas, properties);
  } else if (mechanism == "OAUTHBEARER") {
    translate_oauth(options, jaas, properties);
  } else if (mechanism != "GSSAPI") {
    refuse(options, kMechanism, quote(mechanism));
  } else if (!properties.contains("sasl.kerberos.principal") &&
             !properties.contains("sasl.kerberos.keytab")) {
    // With those two, which Java lacks, the user has set up librdkafka's own Kerberos.
    refuse(options, kMechanism,
           properties.contains(kMechanism) ? "Kerberos (GSSAPI)" : "Kerberos (GSSAPI) by default");
  }
  properties[kMechanism] = mechanism;
}

}  // namespace weir::kafka
