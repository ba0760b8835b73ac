#include "connectors/formats/registry/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace weir::registry {
namespace {

/// An option, and the other names that Flink and Confluent's client have for it.
using Spellings = std::array<std::string_view, 3>;

constexpr Spellings kUrl = {"url", "schema-registry.url"};
constexpr Spellings kSubject = {"subject", "schema-registry.subject"};
constexpr Spellings kPatience = {"retry.timeout"};
constexpr Spellings kRegisters = {"auto.register.schemas", "properties.auto.register.schemas"};
constexpr Spellings kBasicSource = {"basic-auth.credentials-source",
                                    "properties.basic.auth.credentials.source"};
constexpr Spellings kUserInfo = {"basic-auth.user-info", "properties.basic.auth.user.info",
                                 "properties.schema.registry.basic.auth.user.info"};
constexpr Spellings kBearerSource = {"bearer-auth.credentials-source",
                                     "properties.bearer.auth.credentials.source"};
constexpr Spellings kToken = {"bearer-auth.token", "properties.bearer.auth.token"};

constexpr auto kStoreKeys = std::to_array<std::string_view>({
    "ssl.truststore.location",
    "ssl.truststore.password",
    "ssl.truststore.type",
    "ssl.truststore.certificates",
    "ssl.keystore.location",
    "ssl.keystore.password",
    "ssl.keystore.type",
    "ssl.keystore.key",
    "ssl.keystore.certificate.chain",
    "ssl.key.password",
});
constexpr std::string_view kStoreProperty = "properties.schema.registry.";

/// Properties of Confluent's client that tune what Weir does not have.
constexpr auto kKeysWithoutEffect = std::to_array<std::string_view>({
    "properties.max.schemas.per.subject",
    "properties.latest.cache.size",
    "properties.latest.cache.ttl.sec",
    "properties.specific.avro.reader",
});

struct Unsupported {
  std::string_view key;
  std::string_view replacement;
};

constexpr auto kUnsupported = std::to_array<Unsupported>({
    {"properties", "properties.NAME"},
    {"properties.use.latest.version", "schema"},
    {"properties.use.schema.id", "schema"},
    {"properties.key.subject.name.strategy", "subject"},
    {"properties.value.subject.name.strategy", "subject"},
});

void refuse_unsupported(const OptionReader& options) {
  for (const auto& [key, replacement] : kUnsupported) {
    if (equals_ignore_case(options.text(key).value_or("false"), "false")) continue;
    options.fail(key, "is not supported; use " + quote(options.full_key(replacement)));
  }
}

/// The spelling that is set, or else the first.
std::string key_of(const OptionReader& options, const Spellings& spellings) {
  std::optional<std::string_view> found;
  for (const std::string_view key : spellings) {
    if (key.empty() || !options.has(key)) continue;
    if (found && options.text(key) != options.text(*found)) {
      options.fail(key, "contradicts " + quote(options.full_key(*found)));
    }
    if (!found) found = key;
  }
  return std::string(found.value_or(spellings.front()));
}

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16).ptr == &text[i + 1] + 2;
    plain += is_escape ? static_cast<char>(byte) : text[i];
    i += is_escape ? 2 : 0;
  }
  return plain;
}

/// Errors leave the text out, as it may hold a password.
void read_urls(const OptionReader& options, Settings& settings) {
  const std::string key = key_of(options, kUrl);
  for (std::string url : split_list(options.required(key), ',')) {
    const std::string lower = to_lower(url);
    if (!lower.starts_with("http://") && !lower.starts_with("https://")) {
      options.fail(key, "must start with http:// or https://");
    }
    const std::size_t host = url.find("//") + 2;
    if (const std::size_t at = url.rfind('@'); at != std::string::npos) {
      settings.user_info = percent_decoded(std::string_view(url).substr(host, at - host));
      url.erase(host, at + 1 - host);
    }
    const bool has_host = url.size() > host && url[host] != '/' && url[host] != ':';
    if (!has_host || url.find_first_of("?# \t\r\n") != std::string::npos) {
      options.fail(key,
                   "must be a host with an optional port and path, as in http://localhost:8081");
    }
    while (url.ends_with('/')) url.pop_back();
    settings.urls.push_back(std::move(url));
  }
  if (settings.urls.empty()) options.fail(key, "names no registry");
}

void read_login(const OptionReader& options, Settings& settings) {
  const std::string source = key_of(options, kBasicSource);
  const std::string user_info = key_of(options, kUserInfo);
  const bool names_url = to_upper(options.text(source).value_or("")) == "URL";
  if (names_url && settings.user_info.empty()) {
    options.fail(source, "is URL, but the URL has no name and password");
  }
  if (!names_url && (options.has(source) || options.has(user_info))) {
    if (to_upper(options.text(source).value_or("USER_INFO")) != "USER_INFO") {
      options.fail(source, "must be USER_INFO or URL");
    }
    settings.user_info = options.required(user_info);
    if (!settings.user_info.contains(':')) options.fail(user_info, "must be name:password");
  }

  const std::string bearer_source = key_of(options, kBearerSource);
  const std::string token = key_of(options, kToken);
  if (!options.has(bearer_source) && !options.has(token)) return;
  if (to_upper(options.text(bearer_source).value_or("STATIC_TOKEN")) != "STATIC_TOKEN") {
    options.fail(bearer_source, "must be STATIC_TOKEN");
  }
  settings.bearer_token = trim(options.required(token));
  if (std::ranges::any_of(settings.bearer_token, [](unsigned char c) { return c <= ' '; })) {
    options.fail(token, "cannot hold white space");
  }
  if (!settings.user_info.empty()) {
    options.fail(token, "cannot be set together with a name and password");
  }
}

}  // namespace

std::vector<std::string> option_keys() {
  std::vector<std::string> keys;
  for (const Spellings& spellings :
       {kUrl, kSubject, kPatience, kRegisters, kBasicSource, kUserInfo, kBearerSource, kToken}) {
    for (const std::string_view key : spellings) {
      if (!key.empty()) keys.emplace_back(key);
    }
  }
  for (const std::string_view key : kStoreKeys) {
    keys.emplace_back(key);
    keys.emplace_back(kStoreProperty).append(key);
  }
  keys.insert(keys.end(), kKeysWithoutEffect.begin(), kKeysWithoutEffect.end());
  for (const Unsupported& option : kUnsupported) keys.emplace_back(option.key);
  return keys;
}

bool has_url(const OptionReader& options) { return options.has(key_of(options, kUrl)); }

Settings read_settings(const OptionReader& options) {
  refuse_unsupported(options);
  Settings settings{
      .patience = options.duration(kPatience.front()).value_or(std::chrono::minutes(2)),
      .registers_schemas = options.boolean(key_of(options, kRegisters)).value_or(true),
      .option_prefix = options.full_key("")};
  read_urls(options, settings);
  read_login(options, settings);
  for (const std::string_view name : kStoreKeys) {
    const std::string property = std::string(kStoreProperty).append(name);
    if (const auto value = options.text(key_of(options, {name, property}))) {
      settings.stores.emplace(name, *value);
    }
  }
  return settings;
}

std::string read_subject(const OptionReader& options) {
  const std::string key = key_of(options, kSubject);
  if (!options.has(key)) options.fail(key, "is needed, since the sink does not have one topic");
  return options.required(key);
}

}  // namespace weir::registry
