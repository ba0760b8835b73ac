#include "connectors/kafka/client/properties.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <librdkafka/rdkafka.h>
#include <openssl/ssl.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/kafka/client/deleter.h"
#include "connectors/kafka/client/key_stores.h"
#include "connectors/kafka/client/login.h"
#include "connectors/kafka/client/property_tables.h"

namespace weir::kafka {
namespace {

constexpr std::int64_t kJavasBatchSize = 16'384;
constexpr std::int64_t kOwnBatchSize = 1'000'000;
constexpr std::int64_t kLongestSocketTimeout = 300'000;

/// The first column of the table that librdkafka prints of its properties.
std::vector<std::string> librdkafka_names() {
  char* table = nullptr;
  std::size_t size = 0;
  std::FILE* stream = open_memstream(&table, &size);
  if (stream == nullptr) return {};
  rd_kafka_conf_properties_show(stream);
  (void)std::fclose(stream);
  const std::unique_ptr<char, Deleter<std::free>> owner(table);
  std::vector<std::string> names = split_list({table, size}, '\n');
  for (std::string& line : names) line.resize(std::min(line.find(' '), line.size()));
  return names;
}

std::vector<std::string> known_keys(const OptionReader& options) {
  std::vector<std::string> names = librdkafka_names();
  names.insert(names.end(), kInterpreted.begin(), kInterpreted.end());
  names.insert(names.end(), kLoginProperties.begin(), kLoginProperties.end());
  names.insert(names.end(), kStoreProperties.begin(), kStoreProperties.end());
  for (const Renamed& renamed : kRenamed) names.emplace_back(renamed.name);
  for (const WithoutEffect& group : kWithoutEffect) {
    for (const std::string& name : split_list(group.names, ' ')) names.push_back(name);
  }
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with('.') || std::ranges::contains(kReserved, name);
  });
  for (std::string& name : names) name = options.full_key(name);
  return names;
}

std::optional<std::string_view> why_without_effect(std::string_view name) {
  for (const WithoutEffect& group : kWithoutEffect) {
    for (const std::string& listed : split_list(group.names, ' ')) {
      if (listed.ends_with('.') ? name.starts_with(listed) : name == listed) return group.reason;
    }
  }
  return std::nullopt;
}

std::string_view own_name_of(std::string_view name) {
  const auto* renamed = std::ranges::find(kRenamed, name, &Renamed::name);
  return renamed == kRenamed.end() ? name : renamed->own_name;
}

bool is_reserved(std::string_view name) {
  // librdkafka also knows a topic's properties with this before their names.
  constexpr std::string_view kTopic = "topic.";
  if (!name.starts_with(kTopic)) return std::ranges::contains(kReserved, name);
  name.remove_prefix(kTopic.size());
  return std::ranges::contains(kReserved, name) || std::ranges::contains(kInterpreted, name);
}

/// Java's client ignores a scheme before an address, which librdkafka holds against the protocol.
std::string plain_addresses(std::string_view list) {
  std::vector<std::string> addresses = split_list(list, ',');
  for (std::string& address : addresses) {
    if (address.contains("://")) address.erase(0, address.find("://") + 3);
  }
  return fmt::to_string(fmt::join(addresses, ","));
}

class Translator {
 public:
  Translator(const OptionReader& options, Notices& notices)
      : options_(options), notices_(notices) {}

  void add(std::string_view name, const std::string& given) {
    if (std::ranges::contains(kInterpreted, name) ||
        std::ranges::contains(kLoginProperties, name)) {
      return;
    }
    if (const auto reason = why_without_effect(name)) return ignore(name, *reason);
    if (is_reserved(name)) options_.fail(name, "cannot be set: Weir sets it");
    const bool is_verbatim =
        name.ends_with("password") || name.ends_with("secret") || name.ends_with("passphrase");
    const std::string value(is_verbatim ? given : trim(given));
    if (std::ranges::contains(kStoreProperties, name)) return add_store(name, value);
    if (const std::optional<std::string> own = own_value(name, value)) set(name, *own);
  }

  Properties finish() {
    properties_["bootstrap.servers"] = plain_addresses(options_.required("bootstrap.servers"));
    // Java's limit is on every request. librdkafka's of that name is only on the broker's wait for
    // replicas.
    if (const auto timeout = number_in(properties_, "request.timeout.ms")) {
      properties_.try_emplace("socket.timeout.ms",
                              std::to_string(std::min(*timeout, kLongestSocketTimeout)));
    }
    translate_login(options_, properties_, notices_);
    return std::move(properties_);
  }

 private:
  void notice(std::string_view name, std::string_view text) {
    notices_.push_back(fmt::format("{} {}", quote(options_.full_key(name)), text));
  }

  void ignore(std::string_view name, std::string_view reason) {
    notice(name, fmt::format("has no effect: {}", reason));
  }

  void add_store(std::string_view name, const std::string& value) {
    const std::string protocol = to_upper(trim(options_.text("security.protocol").value_or("")));
    if (!protocol.ends_with("SSL")) {
      return ignore(name,
                    quote(options_.full_key("security.protocol")) + " is not SSL or SASL_SSL");
    }
    if (value.empty()) return;
    if (name.ends_with(".type")) {
      // The content tells which it is: Java's default, JKS, opens PKCS#12 files too.
      options_.choice<int>(name, {{"PKCS12", 0}, {"PEM", 0}, {"JKS", 0}, {"JCEKS", 0}});
    } else {
      properties_[std::string(name)] = value;
    }
  }

  /// Nothing if the option is to be left out.
  std::optional<std::string> own_value(std::string_view name, const std::string& value) {
    if (is_level_of_another_codec(name)) {
      ignore(name, "that is not the compression type");
      return std::nullopt;
    }
    for (const Respelt& respelt : kRespelt) {
      if (respelt.name == name && respelt.value == value) return std::string(respelt.own_value);
    }
    if (name == "ssl.cipher.suites") return own_cipher_suites(value);
    if (name == "batch.size") return own_batch_size(value);
    if (name == "buffer.memory") {
      options_.integer(name, 0, std::numeric_limits<std::int64_t>::max());
      return std::to_string(parse_integer(within_range(name, value)).value_or(0) / 1024);
    }
    return within_range(name, value);
  }

  bool is_level_of_another_codec(std::string_view name) const {
    if (own_name_of(name) != "compression.level" || name == "compression.level") return false;
    const std::string codec =
        options_.text("compression.type").value_or(options_.text("compression.codec").value_or(""));
    return name != fmt::format("compression.{}.level", to_lower(trim(codec)));
  }

  std::string within_range(std::string_view name, const std::string& value) {
    const auto* range = std::ranges::find(kNarrower, name, &Narrower::name);
    const std::optional<std::int64_t> number = parse_integer(value);
    // What neither client takes is left for librdkafka to refuse.
    if (range == kNarrower.end() || !number || (*number < 0 && name != "compression.zstd.level")) {
      return value;
    }
    const std::int64_t nearest = std::clamp(*number, range->least, range->most);
    if (nearest != *number) {
      notice(name, fmt::format("is taken as {}, the nearest that the client allows", nearest));
    }
    return std::to_string(nearest);
  }

  /// Java's client sends many batches at once and librdkafka one, so a size that was meant to speed
  /// the first up would throttle the second. One below Java's default is meant as a limit.
  std::optional<std::string> own_batch_size(const std::string& value) {
    const std::int64_t size = parse_integer(value).value_or(0);
    if (size < kJavasBatchSize || size >= kOwnBatchSize) return value;
    notice("batch.size", fmt::format("is taken as {}: this client sends a partition's batches one "
                                     "at a time, so they have to be larger than Java's",
                                     kOwnBatchSize));
    return std::to_string(kOwnBatchSize);
  }

  /// Java has the suites' standard names, and librdkafka takes a cipher list of OpenSSL's.
  std::optional<std::string> own_cipher_suites(const std::string& value) {
    constexpr std::string_view kName = "ssl.cipher.suites";
    std::vector<std::string> suites;
    bool names_tls13 = false;
    for (const std::string& suite : split_list(value, ',')) {
      const std::string own =
          suite.starts_with("TLS_") ? OPENSSL_cipher_name(suite.c_str()) : suite;
      if (own == "(NONE)") {
        notice(kName, fmt::format("names {}, which OpenSSL lacks", quote(suite)));
      } else if (own.starts_with("TLS_")) {
        names_tls13 = true;
      } else {
        suites.push_back(own);
      }
    }
    if (names_tls13) notice(kName, "limits only TLS 1.2: all suites of TLS 1.3 stay allowed");
    if (!suites.empty()) return fmt::to_string(fmt::join(suites, ":"));
    if (!names_tls13 && !value.empty()) options_.fail(kName, "names no suite that OpenSSL has");
    return std::nullopt;
  }

  void set(std::string_view name, const std::string& value) {
    const std::string own_name(own_name_of(name));
    std::array<char, 512> reason{};
    const rd_kafka_conf_res_t result = rd_kafka_conf_set(
        trial_.get(), own_name.c_str(), value.c_str(), reason.data(), reason.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      reject_unknown_option(options_.full_key(name), known_keys(options_));
    }
    if (result != RD_KAFKA_CONF_OK) {
      options_.fail(name, is_secret_key(name) ? "is not valid"
                                              : "is not valid: " + printable(trim(reason.data())));
    }
    if (const auto earlier = given_as_.find(own_name);
        earlier != given_as_.end() && properties_[own_name] != value) {
      ignore(earlier->second, quote(options_.full_key(name)) + " sets the same thing");
    }
    given_as_[own_name] = name;
    properties_[own_name] = value;
  }

  const OptionReader& options_;
  Notices& notices_;
  /// Only there to judge names and values.
  const std::unique_ptr<rd_kafka_conf_t, Deleter<rd_kafka_conf_destroy>> trial_{
      rd_kafka_conf_new()};
  Properties properties_;
  /// The user's name for each of `properties_`.
  OptionMap given_as_;
};

}  // namespace

Properties client_properties(const OptionMap& options, std::string_view prefix, Notices& notices) {
  const OptionReader reader(options, std::string(prefix));
  Translator translator(reader, notices);
  for (const auto& [key, value] : options) {
    if (key.starts_with(prefix)) translator.add(std::string_view(key).substr(prefix.size()), value);
  }
  return translator.finish();
}

std::optional<std::int64_t> number_in(const Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  return found == properties.end() ? std::nullopt : parse_integer(found->second);
}

std::string text_in(const Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

}  // namespace weir::kafka
