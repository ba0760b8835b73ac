#include "connectors/filesystem/filesystem_connector.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include "base/location.h"
#include "base/text.h"
#include "connectors/filesystem/file_sink.h"
#include "connectors/filesystem/file_source.h"
#include "runtime/table/binary_format.h"
#include "runtime/table/formatted_connector.h"
#include "runtime/table/table_options.h"

namespace weir::files {
namespace {

/// One table may be read by one job and written by another, so each side takes the other's keys.
constexpr auto kKeys = std::to_array<std::string_view>({
    "path",
    "format",
    "partition.default-name",
    "source.monitor-interval",
    "source.path.regex-pattern",
    "source.report-statistics",
    "scan.errors.policy",
    "scan.parallelism",
    "sink.parallelism",
    "sink.rolling-policy.file-size",
    "sink.partition-commit.policy.kind",
    "sink.partition-commit.success-file.name",
    "sink.partition-commit.trigger",
    "sink.partition-commit.delay",
    "sink.partition-commit.watermark-time-zone",
    "partition.time-extractor.kind",
    "partition.time-extractor.timestamp-pattern",
    "partition.time-extractor.timestamp-formatter",
});

/// Flink's options that only decide how rows are spread over files.
constexpr auto kKeysWithoutEffect = std::to_array<std::string_view>({
    "sink.rolling-policy.rollover-interval",
    "sink.rolling-policy.inactivity-interval",
    "sink.rolling-policy.check-interval",
    "sink.shuffle-by-partition.enable",
    "auto-compaction",
    "compaction.file-size",
    "compaction.parallelism",
});

constexpr auto kSkipHeader = "csv.ignore-first-line";
constexpr std::int64_t kDefaultFileSize = std::int64_t{128} << 20;

/// What reading and writing a table have in common.
struct Declaration {
  Declaration(const Table& table, const Plugins& plugins)
      : options(table.options),
        format(plugins.format(options, "format")),
        format_options(table.options, options.required("format") + ".") {
    if (dynamic_cast<const BinaryFormat*>(&format) != nullptr) {
      options.fail("format", fmt::format("cannot be {}: a file holds a message on each line, so "
                                         "binary formats are for Kafka tables",
                                         quote(options.required("format"))));
    }
    std::vector<std::string> keys(kKeys.begin(), kKeys.end());
    keys.insert(keys.end(), kKeysWithoutEffect.begin(), kKeysWithoutEffect.end());
    for (const std::string& key : format.option_keys())
      keys.push_back(format_options.full_key(key));
    if (options.required("format") == "csv") keys.emplace_back(kSkipHeader);
    reject_unknown_options(table, keys);

    path = local_path(options.required("path")).value_or("");
    if (path.empty()) options.fail("path", "must be a local path or a file:// URI");
    partitioning.default_name = options.has("partition.default-name")
                                    ? options.required("partition.default-name")
                                    : "__DEFAULT_PARTITION__";
    for (const std::size_t index : table.partition_keys) {
      const TableColumn& column = table.columns[index];
      if (column.metadata_key || column.type.is_nested() || column.type.is_binary()) {
        throw UsageError(fmt::format("column {} cannot name a directory, as it is {}",
                                     quote(column.name),
                                     column.metadata_key ? "metadata" : column.type.to_string()));
      }
      partitioning.keys.push_back({column.name, column.type});
    }
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      const TableColumn& column = table.columns[index];
      if (column.metadata_key || std::ranges::contains(table.partition_keys, index)) continue;
      record_columns.push_back(index);
      record.push_back({column.name, column.type});
    }
    if (record.empty()) throw UsageError("it needs a physical column outside PARTITIONED BY");
  }

  TextLayout layout() const {
    const auto* text = dynamic_cast<const TextFormat*>(&format);
    return text != nullptr ? text->plan_layout(record, format_options) : TextLayout();
  }

  OptionReader options;
  const Format& format;
  OptionReader format_options;
  std::string path;
  Partitioning partitioning;
  /// The columns that are inside the files, and their places in the table.
  Schema record;
  std::vector<std::size_t> record_columns;
};

std::function<bool(const std::string&)> plan_filter(const OptionReader& options) {
  constexpr auto kKey = "source.path.regex-pattern";
  if (!options.has(kKey)) return nullptr;
  const std::string regex = options.required(kKey);
  int error = 0;
  PCRE2_SIZE place = 0;
  const std::shared_ptr<pcre2_code> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(regex.c_str()), regex.size(),
                    PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_MATCH_INVALID_UTF, &error, &place,
                    nullptr),
      pcre2_code_free);
  if (!code) {
    options.fail(
        kKey, "is not a regular expression: it goes wrong after " + quote(regex.substr(0, place)));
  }
  return [code](const std::string& path) {
    const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                  pcre2_match_data_free);
    const int result = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(path.c_str()),
                                   path.size(), 0, 0, match.get(), nullptr);
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH) return result >= 0;
    throw PermanentError(fmt::format("{} takes too many steps for {}", quote(kKey), quote(path)));
  };
}

std::size_t position_in(const std::vector<std::size_t>& indexes, std::size_t index) {
  return static_cast<std::size_t>(std::ranges::find(indexes, index) - indexes.begin());
}

FileScan plan_scan(const Table& table, const Declaration& declared, const ScanRequest& request) {
  const OptionReader& options = declared.options;
  FileScan scan{
      .path = declared.path,
      .is_wanted = plan_filter(options),
      .partitioning = declared.partitioning,
      .bad_rows = options
                      .choice<BadRowPolicy>("scan.errors.policy", {{"fail", BadRowPolicy::kFail},
                                                                   {"skip", BadRowPolicy::kSkip}})
                      .value_or(BadRowPolicy::kFail)};
  std::vector<std::size_t> wanted;
  const Schema of_format = metadata_of(declared.format);
  for (const std::size_t index : request.columns) {
    const std::optional<std::string>& key = table.columns[index].metadata_key;
    if (const auto found = std::ranges::find(of_format, key.value_or(""), &Field::name);
        found != of_format.end()) {
      scan.columns.push_back({.index = wanted.size()});
      wanted.push_back(declared.record.size() + (found - of_format.begin()));
    } else if (key) {
      scan.columns.push_back({.kind = ScanColumn::Kind::kMetadata, .metadata_key = *key});
    } else if (std::ranges::contains(table.partition_keys, index)) {
      scan.columns.push_back({.kind = ScanColumn::Kind::kPartition,
                              .index = position_in(table.partition_keys, index)});
    } else {
      scan.columns.push_back({.index = wanted.size()});
      wanted.push_back(position_in(declared.record_columns, index));
    }
  }
  scan.make_decoder =
      declared.format.plan_decoder(declared.record, wanted, declared.format_options);
  scan.layout = declared.layout();
  return scan;
}

std::function<std::int64_t(const std::string&)> plan_partition_start(const Declaration& declared) {
  constexpr auto kZone = "sink.partition-commit.watermark-time-zone";
  constexpr auto kSpelling = "partition.time-extractor.timestamp-formatter";
  const OptionReader& options = declared.options;
  options.choice<bool>("partition.time-extractor.kind", {{"default", true}});
  const PartitionClock clock{.pattern = options.text("partition.time-extractor.timestamp-pattern")
                                            .value_or("$" + declared.partitioning.keys[0].name),
                             .spelling = options.text(kSpelling).value_or("")};
  if (!clock.is_spelling_known()) {
    options.fail(kSpelling, "may only have the numbers yyyy, MM, dd, HH, mm and ss");
  }
  const std::chrono::time_zone* zone = nullptr;
  try {
    if (options.has(kZone)) zone = std::chrono::locate_zone(options.required(kZone));
  } catch (const std::runtime_error&) {
    options.fail(kZone, "must name a time zone, such as 'Europe/Paris'");
  }
  return [clock, zone, partitioning = declared.partitioning](const std::string& directory) {
    const Duration local(clock.time_of(directory, partitioning));
    if (zone == nullptr) return local.count();
    const std::chrono::local_time<Duration> reading(local);
    return (local - zone->get_info(reading).first.offset).count();
  };
}

std::optional<SuccessRule> plan_success_files(const Declaration& declared) {
  constexpr auto kPolicy = "sink.partition-commit.policy.kind";
  constexpr auto kName = "sink.partition-commit.success-file.name";
  const OptionReader& options = declared.options;
  const bool is_wanted = options.choice<bool>(kPolicy, {{"success-file", true}}).value_or(false);
  // Flink too commits nothing for a table without partitions.
  if (!is_wanted || declared.partitioning.keys.empty()) return std::nullopt;
  SuccessRule rule{.file_name = options.has(kName) ? options.required(kName) : "_SUCCESS",
                   .delay = options.duration("sink.partition-commit.delay").value_or(Duration(0))};
  if (rule.file_name.contains('/') || rule.file_name == "." || rule.file_name == "..") {
    options.fail(kName, "must be the name of a file, without a directory");
  }
  if (options
          .choice<bool>("sink.partition-commit.trigger",
                        {{"process-time", false}, {"partition-time", true}})
          .value_or(false)) {
    rule.start_of = plan_partition_start(declared);
  }
  return rule;
}

/// The parallelism of a source or a sink that `reason` confines to one subtask.
std::size_t one_subtask(const Table& table, std::string_view key, std::string_view reason,
                        Notices& notices) {
  if (parallelism_option(table, key).value_or(1) > 1) {
    notices.push_back(fmt::format("option {} of table {} has no effect: one subtask {}", quote(key),
                                  quote(table.name), reason));
  }
  return 1;
}

class FilesystemConnector final : public FormattedConnector {
 public:
  Schema metadata() const override {
    Schema known = {{std::string(kPathKey), DataType::string()},
                    {std::string(kNameKey), DataType::string()},
                    {std::string(kSizeKey), {TypeId::kBigInt}},
                    {std::string(kModificationTimeKey), {TypeId::kTimestampLtz, 3}}};
    for (Field& field : known) field.type.nullable = false;
    return known;
  }

  bool has_partitions() const override { return true; }
  const Format& row_format(const Table& table, const Plugins& plugins) const override {
    return plugins.format(OptionReader(table.options), "format");
  }

  ConnectorPlan plan_source(const Table& table, const ScanRequest& request,
                            const PlanningContext& context) const override {
    constexpr auto kInterval = "source.monitor-interval";
    reject_unknown_metadata(table, all_metadata(table, context.plugins));
    const Declaration declared(table, context.plugins);
    const SourcePlan plan{.scan = plan_scan(table, declared, request),
                          .make_watermarks = request.watermarks,
                          .monitor_interval = declared.options.duration(kInterval),
                          .idle_timeout = context.source_idle_timeout};
    if (plan.monitor_interval == Duration(0)) declared.options.fail(kInterval, "must be above 0");
    std::string_view confinement;
    if (plan.monitor_interval) confinement = "reads a monitored directory";
    // The changes to one row may lie in several files.
    if (declared.format.changelog() != ChangelogMode::kAppend) confinement = "reads a changelog";
    return {.uid = "file-source:" + table.name,
            .details = describe_options(table),
            .factory = make_source(plan),
            .changelog = declared.format.changelog(),
            .parallelism = confinement.empty() ? parallelism_option(table, "scan.parallelism")
                                               : one_subtask(table, "scan.parallelism", confinement,
                                                             context.notices),
            .bad_rows = plan.scan.bad_rows};
  }

  ConnectorPlan plan_sink(const Table& table, const PlanningContext& context) const override {
    for (const TableColumn& column : table.columns) {
      if (!column.metadata_key) continue;
      throw UsageError("a file's metadata cannot be written, so column " + quote(column.name) +
                       " must be VIRTUAL");
    }
    const Declaration declared(table, context.plugins);
    for (const std::string_view key : kKeysWithoutEffect) {
      if (!declared.options.has(key)) continue;
      context.notices.push_back(
          fmt::format("option {} of table {} has no effect: each subtask finishes its files at "
                      "every checkpoint",
                      quote(key), quote(table.name)));
    }
    // Flink's default for files is not the one for messages.
    OptionMap with_defaults = table.options;
    with_defaults.emplace("csv.write-bigdecimal-in-scientific-notation", "true");
    const OptionReader format_options(with_defaults, declared.format_options.full_key(""));
    const SinkPlan plan{
        .path = declared.path,
        .partitioning = declared.partitioning,
        .key_columns = table.partition_keys,
        .record_columns = declared.record_columns,
        .make_encoder = declared.format.plan_encoder(declared.record, format_options),
        .may_span_lines = declared.layout().may_span_lines,
        .full_size = static_cast<std::uint64_t>(
            declared.options.bytes("sink.rolling-policy.file-size").value_or(kDefaultFileSize)),
        .success = plan_success_files(declared)};
    return {.uid = std::string(kSinkUidPrefix) + table.name,
            .details = describe_options(table),
            .factory = make_sink(plan),
            .changelog = declared.format.changelog(),
            .parallelism =
                plan.success ? one_subtask(table, "sink.parallelism",
                                           "writes a table that has success files", context.notices)
                             : parallelism_option(table, "sink.parallelism")};
  }

  std::optional<LookupPlan> plan_lookup(const Table& table, const ScanRequest& request,
                                        const PlanningContext& context) const override {
    if (row_format(table, context.plugins).changelog() != ChangelogMode::kAppend) {
      throw UsageError(
          "a changelog cannot be looked up as of a processing time; use a regular join, or join it "
          "as of an event time");
    }
    reject_unknown_metadata(table, metadata());
    const FileScan scan = plan_scan(table, Declaration(table, context.plugins), request);
    return LookupPlan{.details = describe_options(table),
                      .load = [scan] { return scan.read_all(); }};
  }
};

}  // namespace

void add_connector(Plugins& plugins) {
  plugins.add_connector("filesystem", std::make_unique<FilesystemConnector>());
}

}  // namespace weir::files
