#include "tests/sql/memory_connector.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "runtime/data/row_kinds.h"
#include "runtime/table/plugins.h"

namespace weir::sql {
namespace {

using Messages = std::vector<std::string>;

class MemorySource final : public Source {
 public:
  MemorySource(const Messages& messages, std::unique_ptr<Decoder> decoder,
               std::vector<bool> is_metadata, std::unique_ptr<WatermarkGenerator> watermarks,
               ChangelogMode changelog)
      : messages_(messages),
        changelog_(changelog),
        decoder_(std::move(decoder)),
        is_metadata_(std::move(is_metadata)),
        watermarks_(std::move(watermarks)) {}

  Status poll(Output& out) override {
    std::vector<std::string_view> views(messages_.begin(), messages_.end());
    std::shared_ptr<std::vector<RowKind>> kinds;
    if (changelog_ != ChangelogMode::kAppend) {
      kinds = std::make_shared<std::vector<RowKind>>();
      for (std::string_view& view : views) {
        kinds->push_back(view.starts_with('-') ? RowKind::kDelete : RowKind::kUpdateAfter);
        if (view.starts_with('-')) view.remove_prefix(1);
      }
    }
    DecodedRows decoded = decoder_->decode(views);
    if (!decoded.rejections.empty()) throw PermanentError(decoded.rejections[0].cause);
    auto origins = std::make_shared<Origins>(std::make_shared<Messages>(1, "memory"));
    Column positions(Storage::kInt64);
    for (const RowIndex message : decoded.message_of_row) {
      origins->rows.push_back({.offset = message});
      positions.append<std::int64_t>(message);
    }
    const ColumnPtr metadata = share(std::move(positions));
    std::vector<ColumnPtr> columns(is_metadata_.size(), metadata);
    auto payload = decoded.columns.begin();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!is_metadata_[i]) columns[i] = share(std::move(*payload++));
    }
    const auto batch = std::make_shared<RowBatch>(metadata->size(), columns, kinds, origins);
    if (batch->size() == 0) return Status::kEnded;
    out.emit(batch);
    const ColumnPtr proposed = watermarks_ ? watermarks_->propose(*batch) : nullptr;
    for (std::size_t row = 0; proposed && row < proposed->size(); ++row) {
      if (!proposed->is_null(row)) out.emit_watermark(proposed->values<std::int64_t>()[row]);
    }
    return Status::kEnded;
  }

 private:
  const Messages& messages_;
  ChangelogMode changelog_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<bool> is_metadata_;
  std::unique_ptr<WatermarkGenerator> watermarks_;
};

class MemorySink final : public Operator {
 public:
  MemorySink(Messages& messages, std::unique_ptr<Encoder> encoder, ChangelogMode changelog)
      : messages_(messages), changelog_(changelog), encoder_(std::move(encoder)) {}

  void process(const BatchPtr& batch, Output& /*out*/) override {
    const Column encoded = encoder_->encode(as_rows(*batch).columns(), batch->size());
    for (std::size_t row = 0; row < encoded.size(); ++row) {
      messages_.emplace_back(encoded.bytes(row));
      if (changelog_ == ChangelogMode::kAppend) continue;
      messages_.back().insert(0, is_retraction(as_rows(*batch).kind(row)) ? "-" : "+");
    }
  }

 private:
  Messages& messages_;
  ChangelogMode changelog_;
  std::unique_ptr<Encoder> encoder_;
};

class Factory final : public OperatorFactory {
 public:
  explicit Factory(std::function<std::unique_ptr<Operator>()> make) : make_(std::move(make)) {}

  std::unique_ptr<Operator> create(const OperatorContext& /*context*/) const override {
    return make_();
  }

 private:
  std::function<std::unique_ptr<Operator>()> make_;
};

class MemoryConnector final : public Connector {
 public:
  explicit MemoryConnector(Topics& topics) : topics_(topics) {}

  ConnectorPlan plan_source(const Table& table, const ScanRequest& scan,
                            const PlanningContext& context) const override {
    ConnectorPlan plan = read_options(table);
    Schema payload;
    std::vector<std::size_t> position_in_payload;
    for (const TableColumn& column : table.columns) {
      position_in_payload.push_back(payload.size());
      if (!column.metadata_key) payload.push_back({column.name, column.type});
    }
    std::vector<std::size_t> wanted;
    std::vector<bool> is_metadata;
    for (const std::size_t column : scan.columns) {
      is_metadata.push_back(table.columns[column].metadata_key.has_value());
      if (!is_metadata.back()) wanted.push_back(position_in_payload[column]);
    }
    const DecoderFactory decoder =
        format(table, context).plan_decoder(payload, wanted, OptionReader(table.options, "json."));
    plan.uid = "source " + table.name;
    if (OptionReader(table.options).text("scan.errors.policy") == "skip")
      plan.bad_rows = BadRowPolicy::kSkip;
    plan.factory = std::make_shared<Factory>(
        [=, changelog = plan.changelog, &messages = topics_[topic(table)]] {
          return std::make_unique<MemorySource>(messages, decoder(), is_metadata,
                                                scan.watermarks ? scan.watermarks() : nullptr,
                                                changelog);
        });
    return plan;
  }

  ConnectorPlan plan_sink(const Table& table, const PlanningContext& context) const override {
    ConnectorPlan plan = read_options(table);
    const OptionReader options(table.options);
    Schema schema;
    for (const TableColumn& column : table.columns) schema.push_back({column.name, column.type});
    const EncoderFactory encoder =
        format(table, context).plan_encoder(schema, OptionReader(table.options, "json."));
    plan.uid = options.text("prefix").value_or(options.text("state").value_or(""));
    if (options.has("prefix")) plan.uid_option = "prefix";
    plan.factory = std::make_shared<Factory>(
        [=, changelog = plan.changelog, &messages = topics_[topic(table)]] {
          return std::make_unique<MemorySink>(messages, encoder(), changelog);
        });
    return plan;
  }

 private:
  static std::string topic(const Table& table) {
    return OptionReader(table.options).text("topic").value_or(table.name);
  }

  static const Format& format(const Table& table, const PlanningContext& context) {
    OptionMap options = table.options;
    options.emplace("format", "json");
    return context.plugins.format(OptionReader(options), "format");
  }

  static ConnectorPlan read_options(const Table& table) {
    const std::vector<std::string> known = {"connector", "topic",     "format",     "prefix",
                                            "state",     "changelog", "parallelism"};
    for (const auto& [key, value] : table.options) {
      if (!key.contains('.') && !std::ranges::contains(known, key))
        reject_unknown_option(key, known);
    }
    const OptionReader options(table.options);
    return {
        .details = {"topic: " + topic(table)},
        .changelog = options
                         .choice<ChangelogMode>("changelog", {{"append", ChangelogMode::kAppend},
                                                              {"upsert", ChangelogMode::kUpsert},
                                                              {"retract", ChangelogMode::kRetract}})
                         .value_or(ChangelogMode::kAppend),
        .parallelism = options.integer("parallelism", 1, 100)};
  }

  Topics& topics_;
};

}  // namespace

std::unique_ptr<const Connector> make_memory_connector(Topics& topics) {
  return std::make_unique<MemoryConnector>(topics);
}

}  // namespace weir::sql
