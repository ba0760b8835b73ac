#include "sql/planner/read_settings.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/planner/option_errors.h"

namespace weir::sql {
namespace {

constexpr const char* kParallelism = "parallelism.default";
constexpr const char* kTableParallelism = "table.exec.resource.default-parallelism";
constexpr std::string_view kTimeZone = "table.local-time-zone";
constexpr std::string_view kNotNullEnforcer = "table.exec.sink.not-null-enforcer";
constexpr std::string_view kStateTtl = "table.exec.state.ttl";
constexpr std::string_view kIdleTimeout = "table.exec.source.idle-timeout";
constexpr const char* kDuplicateChanges = "table.exec.source.cdc-events-duplicate";

/// Keys that would change results. Only the value that says what Weir does is accepted.
struct FixedKey {
  std::string_view name;
  std::string_view value;
};

constexpr auto kFixedKeys = std::to_array<FixedKey>({
    {"table.exec.sink.type-length-enforcer", "IGNORE"},
    {"table.exec.legacy-cast-behaviour", "DISABLED"},
    {"table.sql-dialect", "default"},
    {"table.builtin-catalog-name", "default_catalog"},
    {"table.builtin-database-name", "default_database"},
    {"table.dynamic-table-options.enabled", "true"},
});

/// Flink's keys that change nothing here. A name that ends in a dot stands for all under it.
struct IgnoredKey {
  std::string_view name;
  std::string_view reason;
};

constexpr std::string_view kOwnChoice = "Weir adds that step wherever a result needs it";
constexpr std::string_view kNoCode = "Weir generates no code";
constexpr std::string_view kOnePlan = "Weir has one way to plan a query";

constexpr auto kIgnoredKeys = std::to_array<IgnoredKey>({
    {"table.optimizer.", kOnePlan},
    {"table.plan.", kOnePlan},
    {"table.exec.mini-batch.", "Weir always works in batches"},
    {"table.exec.sink.upsert-materialize", kOwnChoice},
    {"table.exec.sink.keyed-shuffle", kOwnChoice},
    {"table.exec.uid.", "state is named after its table"},
    {"table.exec.simplify-operator-name-enabled", "operators are named after their tables"},
    {"table.exec.operator-fusion-codegen.enabled", kNoCode},
    {"table.generated-code.", kNoCode},
    {"table.dml-sync", "a script is one job"},
    {"table.display.max-column-width", "Weir prints values whole"},
});

void check_table_key(const std::string& key, const OptionReader& options, Notices& notices) {
  std::vector<std::string> known = {std::string(kTimeZone), std::string(kNotNullEnforcer),
                                    std::string(kStateTtl), std::string(kIdleTimeout),
                                    kTableParallelism,      kDuplicateChanges};
  if (std::ranges::contains(known, key)) return;
  if (const auto* fixed = std::ranges::find(kFixedKeys, key, &FixedKey::name);
      fixed != kFixedKeys.end()) {
    if (equals_ignore_case(*options.text(key), fixed->value)) return;
    options.fail(key,
                 fmt::format("with a value other than '{}' is not supported yet", fixed->value));
  }
  for (const IgnoredKey& ignored : kIgnoredKeys) {
    if (ignored.name.ends_with('.') ? key.starts_with(ignored.name) : key == ignored.name) {
      notices.push_back(fmt::format("{} has no effect: {}", quote(key), ignored.reason));
      return;
    }
    if (!ignored.name.ends_with('.')) known.emplace_back(ignored.name);
  }
  for (const FixedKey& fixed : kFixedKeys) known.emplace_back(fixed.name);
  reject_unknown_option(key, known);
}

TimeZone read_time_zone(const OptionReader& options) {
  const std::string name = options.text(kTimeZone).value_or("default");
  if (name == "default") return TimeZone::system();
  if (const std::optional<TimeZone> zone = TimeZone::find(name)) return *zone;
  options.fail(kTimeZone, fmt::format("must be a zone such as 'UTC', 'Europe/Paris' or "
                                      "'GMT+08:00', not {}",
                                      quote(name)));
}

std::optional<Duration> duration_unless_zero(const OptionReader& options, std::string_view key) {
  const std::optional<Duration> duration = options.duration(key);
  return duration == Duration::zero() ? std::nullopt : duration;
}

/// The script's own layer of configuration.
class ScriptLayer {
 public:
  explicit ScriptLayer(Notices& notices) : notices_(notices) {}

  void operator()(const ast::Set& statement) {
    const ast::Option& option = statement.option;
    const std::string key = current_key(option.key.text);
    const auto found = options_.find(key);
    if (found == options_.end() || found->second.value != option.value) changing(key, option.key);
    options_[key] = option;
    options_[key].key.text = key;
  }

  void operator()(const ast::Reset& statement) {
    std::erase_if(options_, [&](const auto& entry) {
      if (statement.key && current_key(statement.key->text) != entry.first) return false;
      changing(entry.first, {entry.first, statement.offset});
      return true;
    });
  }

  void operator()(const ast::Insert& /*statement*/) { has_insert_ = true; }
  void operator()(const ast::CreateTableAs& /*statement*/) { has_insert_ = true; }
  void operator()(const auto& /*statement*/) {}

  OptionMap values() const {
    OptionMap values;
    for (const auto& [key, option] : options_) values[key] = option.value;
    return values;
  }

  /// Those that no override replaces.
  std::vector<ast::Option> in_force(const OptionMap& overrides) const {
    std::vector<ast::Option> options;
    for (const auto& [key, option] : options_) {
      if (!overrides.contains(key)) options.push_back(option);
    }
    return options;
  }

 private:
  /// In Flink a setting holds only for the statements after it.
  void changing(const std::string& key, const ast::Identifier& written) {
    if (!has_insert_) return;
    if (key == kTimeZone || key == kNotNullEnforcer) {
      fail_unsupported(written.offset, fmt::format("changing {} after an INSERT", quote(key)));
    }
    notices_.push_back(
        fmt::format("{} is changed after an INSERT, but holds for the whole job: all "
                    "the INSERTs of a script run together",
                    quote(written.text)));
  }

  Notices& notices_;
  std::map<std::string, ast::Option> options_;
  bool has_insert_ = false;
};

/// Within a layer, the key for tables replaces the general one; so -p still replaces both.
void add_layer(OptionMap layer, OptionMap& merged) {
  const OptionReader options(layer);
  if (const auto wanted = options.integer(kTableParallelism, -1, kMaxParallelism); wanted > 0) {
    layer[kParallelism] = std::to_string(*wanted);
  }
  for (const auto& [key, value] : layer) merged[key] = value;
}

}  // namespace

Settings read_settings(std::span<const ast::Statement> statements, const OptionMap& defaults,
                       const OptionMap& overrides, const std::string& default_name,
                       Notices& notices) {
  ScriptLayer script(notices);
  for (const ast::Statement& statement : statements) std::visit(script, statement);
  const OptionMap top = with_current_keys(overrides);
  try {
    OptionMap merged;
    add_layer(with_current_keys(defaults), merged);
    add_layer(script.values(), merged);
    add_layer(top, merged);
    const OptionReader options(merged);
    for (const auto& entry : merged) {
      if (entry.first.starts_with("table.")) check_table_key(entry.first, options, notices);
    }
    return {
        .job = parse_job_config(merged, default_name, notices),
        .session = {.zone = read_time_zone(options)},
        .drops_nulls = options.choice<bool>(kNotNullEnforcer, {{"ERROR", false}, {"DROP", true}})
                           .value_or(false),
        .changes_repeat = options.boolean(kDuplicateChanges).value_or(false),
        .state_ttl = duration_unless_zero(options, kStateTtl),
        .source_idle_timeout = duration_unless_zero(options, kIdleTimeout)};
  } catch (const OptionError& error) {
    rethrow_at_key(error, script.in_force(top));
    throw;
  }
}

}  // namespace weir::sql
