#include "connectors/kafka/table/record_layout.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/table/metadata.h"
#include "connectors/kafka/table/record_decoders.h"
#include "connectors/kafka/table/record_encoders.h"
#include "runtime/table/changelog_format.h"

namespace weir::kafka {
namespace {

/// A format that registers its schema does so under the topic's name, unless it is told otherwise.
OptionMap with_default_subject(OptionMap options, const Format& format, const std::string& prefix) {
  const std::vector<std::string> topics =
      split_list(OptionReader(options).text("topic").value_or(""), ';');
  if (topics.size() == 1 && std::ranges::contains(format.option_keys(), "subject") &&
      !options.contains(prefix + "schema-registry.subject")) {
    options.try_emplace(prefix + "subject",
                        topics.front() + (prefix.starts_with("key.") ? "-key" : "-value"));
  }
  return options;
}

}  // namespace

RecordLayout::RecordLayout(const Table& table, const Plugins& plugins, ChangelogMode changelog)
    : table_(table), is_upsert_(changelog == ChangelogMode::kUpsert) {
  const OptionReader options(table.options);
  if (options.has("format") && options.has("value.format")) {
    options.fail("value.format", "cannot be set together with 'format'");
  }
  value_ = part_for(value_format_key(table, changelog), plugins);
  if (is_upsert_ && table.primary_key.empty()) {
    throw UsageError("an 'upsert-kafka' table needs a PRIMARY KEY, which is its records' key");
  }
  if (!is_upsert_ && !table.primary_key.empty() &&
      value_.format->changelog() == ChangelogMode::kAppend) {
    throw UsageError(fmt::format(
        "a Kafka table in format {} only appends, so it cannot have a PRIMARY KEY; for updates by "
        "key, use 'upsert-kafka'",
        quote(value_.format_name)));
  }

  const bool value_excludes_key =
      options.choice<bool>("value.fields-include", {{"ALL", false}, {"EXCEPT_KEY", true}})
          .value_or(false);
  if (is_upsert_ || options.has("key.format") || options.has("key.fields")) {
    key_ = part_for("key.format", plugins);
    choose_key_columns(value_excludes_key);
  }
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const TableColumn& column = table.columns[index];
    if (column.metadata_key) {
      if (!format_metadata_of(column)) metadata_of(column, weir::metadata_of(*value_.format));
      continue;
    }
    if (key_ && value_excludes_key && std::ranges::contains(key_->columns, index)) continue;
    value_.columns.push_back(index);
    value_.schema.push_back({column.name, column.type});
  }
}

std::string RecordLayout::value_format_key(const Table& table, ChangelogMode changelog) {
  const bool is_scoped =
      changelog == ChangelogMode::kUpsert || table.options.contains("value.format");
  return is_scoped ? "value.format" : "format";
}

RecordLayout::Part RecordLayout::part_for(const std::string& format_key,
                                          const Plugins& plugins) const {
  const OptionReader options(table_.options);
  const Format& format = plugins.format(options, format_key);
  const std::string name = options.required(format_key);
  const std::string scope = format_key.substr(0, format_key.rfind('.') + 1);
  if (format.changelog() != ChangelogMode::kAppend && (is_upsert_ || scope == "key.")) {
    options.fail(format_key,
                 fmt::format("cannot be {}, whose messages are changes and not rows; that format "
                             "is for the values of connector 'kafka'",
                             quote(name)));
  }
  return {.format = &format, .format_name = name, .option_prefix = scope + name + "."};
}

std::optional<std::size_t> RecordLayout::format_metadata_of(const TableColumn& column) const {
  if (!column.metadata_key) return std::nullopt;
  const Schema known = weir::metadata_of(*value_.format);
  const auto found = std::ranges::find(known, *column.metadata_key, &Field::name);
  if (found == known.end()) return std::nullopt;
  return found - known.begin();
}

void RecordLayout::choose_key_columns(bool value_excludes_key) {
  const OptionReader options(table_.options);
  const std::string prefix = options.text("key.fields-prefix").value_or("");
  if (!prefix.empty() && !value_excludes_key) {
    options.fail("key.fields-prefix", "needs 'value.fields-include' = 'EXCEPT_KEY'");
  }
  key_->columns = is_upsert_ ? table_.primary_key : listed_key_columns();
  for (const std::size_t index : key_->columns) {
    const TableColumn& column = table_.columns[index];
    if (!column.name.starts_with(prefix)) {
      options.fail(is_upsert_ ? "key.fields-prefix" : "key.fields",
                   fmt::format("{} {}, which lacks the prefix {}",
                               is_upsert_ ? "does not fit the key's column" : "names",
                               quote(column.name), quote(prefix)));
    }
    key_->schema.push_back({column.name.substr(prefix.size()), column.type});
  }
}

std::vector<std::size_t> RecordLayout::listed_key_columns() const {
  const OptionReader options(table_.options);
  std::vector<std::string> names;
  names.reserve(table_.columns.size());
  for (const TableColumn& column : table_.columns) {
    names.push_back(column.metadata_key ? "" : column.name);
  }
  std::vector<std::size_t> columns;
  for (const std::string& name : split_list(options.required("key.fields"), ';')) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) {
      options.fail("key.fields", fmt::format("names {}, which is not a physical column{}",
                                             quote(name), did_you_mean(name, names)));
    }
    if (std::ranges::contains(columns, index)) {
      options.fail("key.fields", fmt::format("names {} twice", quote(name)));
    }
    columns.push_back(index);
  }
  if (columns.empty()) options.fail("key.fields", "names no column");
  return columns;
}

std::vector<std::string> RecordLayout::format_option_keys() const {
  std::vector<std::string> keys;
  for (const Part* part : {&value_, key_ ? &*key_ : nullptr}) {
    if (part == nullptr) continue;
    for (const std::string& key : part->format->option_keys()) {
      keys.push_back(part->option_prefix + key);
    }
  }
  return keys;
}

std::string RecordLayout::to_string() const {
  const auto describe = [&](const Part& part) {
    std::vector<std::string> fields;
    for (const Field& field : part.schema) fields.push_back(field.name);
    std::string text = fmt::format("{} ({})", part.format_name, fmt::join(fields, ", "));
    for (const auto& [key, value] : table_.options) {
      // A registry's address is left out as the brokers' is, and may also hold a password.
      if (!key.starts_with(part.option_prefix) || is_secret_key(key) || key.ends_with(".url")) {
        continue;
      }
      text += fmt::format(", {} = {}", key.substr(part.option_prefix.size()),
                          key.ends_with(".schema") ? quote(value, 60) : value);
    }
    return text;
  };
  return (key_ ? "key " + describe(*key_) + "; " : "") + "value " + describe(value_);
}

std::function<std::unique_ptr<RecordDecoder>()> RecordLayout::plan_decoder(
    const std::vector<std::size_t>& columns) const {
  std::vector<std::size_t> wanted_of_value;
  std::vector<std::size_t> wanted_of_key;
  const auto want = [](const Part& part, std::size_t column,
                       std::vector<std::size_t>& wanted) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(part.columns, column);
    if (found == part.columns.end()) return std::nullopt;
    wanted.push_back(found - part.columns.begin());
    return wanted.size() - 1;
  };
  std::vector<ColumnPlace> places;
  std::vector<std::optional<Metadata>> layout;
  for (const std::size_t column : columns) {
    if (const std::optional<std::size_t> metadata = format_metadata_of(table_.columns[column])) {
      layout.emplace_back();
      places.push_back({.in_value = wanted_of_value.size()});
      wanted_of_value.push_back(value_.schema.size() + *metadata);
      continue;
    }
    if (table_.columns[column].metadata_key) {
      layout.emplace_back(metadata_of(table_.columns[column]));
      continue;
    }
    layout.emplace_back();
    ColumnPlace& place = places.emplace_back();
    place.in_value = want(value_, column, wanted_of_value);
    // A column that is in both is read from the value, as in Flink; but a delete has no value.
    if (key_ && (is_upsert_ || !place.in_value)) place.in_key = want(*key_, column, wanted_of_key);
  }
  const DecoderFactory values =
      value_.format->plan_decoder(value_.schema, wanted_of_value, options_of(value_));
  const DecoderFactory keys =
      key_ ? key_->format->plan_decoder(key_->schema, wanted_of_key, options_of(*key_)) : nullptr;
  return [=, make = is_upsert_ ? make_upsert_decoder : make_append_decoder,
          needs_keys = is_upsert_ || !wanted_of_key.empty()] {
    return with_metadata(make(needs_keys ? keys() : nullptr, values(), places), layout);
  };
}

std::function<std::unique_ptr<RecordEncoder>()> RecordLayout::plan_encoder() const {
  for (const TableColumn& column : table_.columns) {
    if (format_metadata_of(column)) refuse_to_write(column);
  }
  const auto plan = [&](const Part& part) {
    const OptionMap options =
        with_default_subject(table_.options, *part.format, part.option_prefix);
    return PartEncoder{
        part.format->plan_encoder(part.schema, OptionReader(options, part.option_prefix)),
        part.columns};
  };
  return [key = key_ ? std::optional(plan(*key_)) : std::nullopt, value = plan(value_),
          metadata = WrittenMetadata(table_)] { return make_record_encoder(key, value, metadata); };
}

}  // namespace weir::kafka
