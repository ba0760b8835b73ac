#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace weir {

/// Options as users write them: a table's WITH clause, or a job's configuration.
using OptionMap = std::map<std::string, std::string, std::less<>>;

/// Things a user should hear once, that are not errors.
using Notices = std::vector<std::string>;

/// Whether the value under `key` must stay out of logs, plans and checkpoints.
bool is_secret_key(std::string_view key);

/// Throws OptionError for `key`, which is not among `known`, suggesting the nearest that is.
[[noreturn]] void reject_unknown_option(const std::string& key, std::span<const std::string> known);

/// Reads typed values from options that must outlive it. Every getter returns nothing for an
/// absent key, and throws OptionError with the full key for a bad value.
class OptionReader {
 public:
  /// Keys given to the getters are relative to `prefix`.
  explicit OptionReader(const OptionMap& options, std::string prefix = "")
      : options_(&options), prefix_(std::move(prefix)) {}

  std::string full_key(std::string_view key) const { return prefix_ + std::string(key); }
  bool has(std::string_view key) const { return options_->contains(full_key(key)); }

  std::optional<std::string> text(std::string_view key) const;
  /// Like text(), but the key must be there and not blank.
  std::string required(std::string_view key) const;
  std::optional<bool> boolean(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t min,
                                      std::int64_t max) const;
  std::optional<double> real(std::string_view key, double min, double max) const;
  /// Flink's spellings: "500" (milliseconds), "1s", "10 min", "PT1M". At most ten years.
  std::optional<Duration> duration(std::string_view key) const;
  /// Flink's spellings: "4096", "64kb", "1 g". Units are powers of 1,024.
  std::optional<std::int64_t> bytes(std::string_view key) const;

  /// One of the named values, in any letter case.
  template <typename T>
  std::optional<T> choice(std::string_view key,
                          std::initializer_list<std::pair<std::string_view, T>> choices) const {
    if (!has(key)) return std::nullopt;
    std::vector<std::string> names;
    for (const auto& named : choices) names.emplace_back(named.first);
    return choices.begin()[choice_index(key, names)].second;
  }

  /// Throws OptionError: "option 'key' <complaint>".
  [[noreturn]] void fail(std::string_view key, std::string_view complaint) const;

 private:
  std::size_t choice_index(std::string_view key, std::span<const std::string> names) const;
  [[noreturn]] void fail_expecting(std::string_view key, std::string_view expected) const;

  const OptionMap* options_;
  std::string prefix_;
};

}  // namespace weir
