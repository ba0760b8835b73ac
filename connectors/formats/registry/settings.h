#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "base/time.h"

namespace weir::registry {

/// How to reach a schema registry. It holds secrets.
struct Settings {
  /// Tried in turn. None has a user's name, a password or a final slash.
  std::vector<std::string> urls;
  /// "name:password".
  std::string user_info;
  std::string bearer_token;
  /// Java's "ssl.truststore.*" and "ssl.keystore.*".
  OptionMap stores;
  /// How long an outage may last.
  Duration patience{};
  /// If false, a sink's schema must be there already.
  bool registers_schemas = true;
  /// Such as "value.avro-confluent.", for errors.
  std::string option_prefix;
};

/// The options of a format that uses a registry, "subject" included.
std::vector<std::string> option_keys();

/// Whether the options name a registry.
bool has_url(const OptionReader& options);

/// These contact nothing and read no file. They throw OptionError.
Settings read_settings(const OptionReader& options);
/// For a sink. The Kafka connector fills it in for a table with one topic.
std::string read_subject(const OptionReader& options);

}  // namespace weir::registry
