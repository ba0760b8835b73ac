#include "connectors/kafka/table/record_layout.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "connectors/kafka/table/record_codecs.h"

namespace weir::kafka {
namespace {

void refuse_metadata(const TableColumn& column) {
  if (!column.metadata_key) return;
  throw UsageError(fmt::format("column {}: METADATA columns of Kafka tables are not supported yet",
                               quote(column.name)));
}

}  // namespace

RecordLayout::RecordLayout(const Table& table, const Plugins& plugins) : table_(table) {
  const OptionReader options(table.options);
  if (options.has("format") && options.has("value.format")) {
    options.fail("value.format", "cannot be set together with 'format'");
  }
  value_ = part_for(options.has("value.format") ? "value.format" : "format", plugins);
  if (!table.primary_key.empty() && value_.format->changelog() == ChangelogMode::kAppend) {
    throw UsageError(
        fmt::format("a Kafka table in format {} only appends, so it cannot have a PRIMARY KEY",
                    quote(value_.format_name)));
  }

  const bool value_excludes_key =
      options.choice<bool>("value.fields-include", {{"ALL", false}, {"EXCEPT_KEY", true}})
          .value_or(false);
  if (options.has("key.format") || options.has("key.fields")) {
    key_ = part_for("key.format", plugins);
    choose_key_columns(value_excludes_key);
  }
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const TableColumn& column = table.columns[index];
    if (column.metadata_key) continue;
    if (key_ && value_excludes_key && std::ranges::contains(key_->columns, index)) continue;
    value_.columns.push_back(index);
    value_.schema.push_back({column.name, column.type});
  }
}

RecordLayout::Part RecordLayout::part_for(const std::string& format_key,
                                          const Plugins& plugins) const {
  const OptionReader options(table_.options);
  const Format& format = plugins.format(options, format_key);
  const std::string name = options.required(format_key);
  const std::string scope = format_key.substr(0, format_key.rfind('.') + 1);
  return {.format = &format, .format_name = name, .option_prefix = scope + name + "."};
}

void RecordLayout::choose_key_columns(bool value_excludes_key) {
  const OptionReader options(table_.options);
  const std::string prefix = options.text("key.fields-prefix").value_or("");
  if (!prefix.empty() && !value_excludes_key) {
    options.fail("key.fields-prefix", "needs 'value.fields-include' = 'EXCEPT_KEY'");
  }
  std::vector<std::string> names;
  names.reserve(table_.columns.size());
  for (const TableColumn& column : table_.columns) {
    names.push_back(column.metadata_key ? "" : column.name);
  }
  for (const std::string& name : split_list(options.required("key.fields"), ';')) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) {
      options.fail("key.fields", fmt::format("names {}, which is not a physical column{}",
                                             quote(name), did_you_mean(name, names)));
    }
    if (std::ranges::contains(key_->columns, index)) {
      options.fail("key.fields", fmt::format("names {} twice", quote(name)));
    }
    if (!name.starts_with(prefix)) {
      options.fail("key.fields",
                   fmt::format("names {}, which lacks the prefix {}", quote(name), quote(prefix)));
    }
    key_->columns.push_back(index);
    key_->schema.push_back({name.substr(prefix.size()), table_.columns[index].type});
  }
  if (key_->columns.empty()) options.fail("key.fields", "names no column");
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
      if (!key.starts_with(part.option_prefix) || is_secret_key(key)) continue;
      text += fmt::format(", {} = {}", key.substr(part.option_prefix.size()), value);
    }
    return text;
  };
  return (key_ ? "key " + describe(*key_) + "; " : "") + "value " + describe(value_);
}

std::function<std::unique_ptr<RecordDecoder>()> RecordLayout::plan_decoder(
    const std::vector<std::size_t>& columns) const {
  std::vector<std::size_t> wanted_of_value;
  std::vector<std::size_t> wanted_of_key;
  std::vector<bool> is_from_key;
  for (const std::size_t column : columns) {
    refuse_metadata(table_.columns[column]);
    // A column that is in both is read from the value, as in Flink.
    is_from_key.push_back(!std::ranges::contains(value_.columns, column));
    const Part& part = is_from_key.back() ? *key_ : value_;
    (is_from_key.back() ? wanted_of_key : wanted_of_value)
        .push_back(std::ranges::find(part.columns, column) - part.columns.begin());
  }
  const DecoderFactory values =
      value_.format->plan_decoder(value_.schema, wanted_of_value, options_of(value_));
  const DecoderFactory keys =
      key_ ? key_->format->plan_decoder(key_->schema, wanted_of_key, options_of(*key_)) : nullptr;
  return [values, keys, is_from_key, needs_keys = !wanted_of_key.empty()] {
    return make_record_decoder(needs_keys ? keys() : nullptr, values(), is_from_key);
  };
}

std::function<std::unique_ptr<RecordEncoder>()> RecordLayout::plan_encoder() const {
  for (const TableColumn& column : table_.columns) refuse_metadata(column);
  const auto plan = [&](const Part& part) {
    return PartEncoder{part.format->plan_encoder(part.schema, options_of(part)), part.columns};
  };
  return [key = key_ ? std::optional(plan(*key_)) : std::nullopt, value = plan(value_)] {
    return make_record_encoder(key, value);
  };
}

}  // namespace weir::kafka
