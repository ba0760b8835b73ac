#include "connectors/formats/avro/decoder.h"

#include <algorithm>
#include <expected>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/formats/avro/row_reader.h"
#include "connectors/formats/avro/schema_parser.h"
#include "connectors/formats/common/near_names.h"
#include "runtime/table/format_waits.h"

namespace weir::avro {
namespace {

/// A decoder forgets its plans when it has more than these.
constexpr std::size_t kMostPlans = 1'000;

/// "" unless the message starts as something other than one value in the binary encoding does.
std::string_view guess_at(std::string_view message) {
  if (message.starts_with("Obj\x01")) return "; it starts as an Avro container file does";
  if (message.starts_with("\xC3\x01")) return "; it starts as Avro's single-object encoding does";
  if (message.starts_with("{\"") || message.starts_with("{ ")) return "; it starts as JSON does";
  return "";
}

/// What the decoders of one table share in a process, on any thread.
class Source {
 public:
  explicit Source(Reading reading) : reading_(std::move(reading)) {}

  const Reading& reading() const { return reading_; }

  /// Tells the user once for each column.
  void report_absences(const ReadPlan& plan, const std::string& schema) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [path, name, unused] : plan.absences()) {
      const FoldedName folded(name);
      const auto near = std::ranges::find_if(
          unused, [&](const std::string& other) { return folded.is_near(FoldedName(other)); });
      const std::string hint = near == unused.end() ? "" : "; did you mean " + quote(*near) + "?";
      if (!reported_.emplace(path, hint.empty()).second) continue;
      const auto report = hint.empty() ? log::info : log::warn;
      report(fmt::format("Column {} gets no value from {}, which has no such field{}", quote(path),
                         schema, hint));
    }
  }

 private:
  const Reading reading_;
  std::mutex mutex_;
  std::set<std::pair<std::string, bool>> reported_;
};

/// `read` appends the row of a message that is not null, or returns the cause of its rejection.
template <typename Read>
DecodedRows decode_each(const Reading& reading, std::span<const std::string_view> messages,
                        const Read& read) {
  DecodedRows rows;
  rows.message_of_row.reserve(messages.size());
  for (const std::size_t index : reading.wanted) {
    rows.columns.emplace_back(reading.columns[index].type.storage()).reserve(messages.size());
  }
  for (RowIndex index = 0; index < messages.size(); ++index) {
    if (messages[index].data() == nullptr) continue;
    if (std::optional<std::string> cause = read(messages[index], std::span(rows.columns))) {
      for (Column& column : rows.columns) column.truncate(rows.message_of_row.size());
      rows.rejections.push_back({index, std::move(*cause)});
    } else {
      rows.message_of_row.push_back(index);
    }
  }
  return rows;
}

class BareDecoder final : public Decoder {
 public:
  BareDecoder(std::shared_ptr<Source> source, std::shared_ptr<const ReadPlan> plan)
      : source_(std::move(source)), plan_(std::move(plan)) {
    source_->report_absences(*plan_, "the Avro schema");
  }

  DecodedRows decode(std::span<const std::string_view> messages) override {
    return decode_each(source_->reading(), messages, [&](std::string_view message, auto columns) {
      std::optional<std::string> cause = rows_.read(*plan_, message, 0, columns);
      if (!cause) return cause;
      constexpr std::string_view kSmallId("\0\0", 2);
      *cause += message.size() > registry::kFrameSize && message.starts_with(kSmallId)
                    ? "; it starts as a message in format 'avro-confluent' does"
                    : guess_at(message);
      return cause;
    });
  }

 private:
  std::shared_ptr<Source> source_;
  std::shared_ptr<const ReadPlan> plan_;
  RowReader rows_;
};

class FramedDecoder final : public Decoder {
 public:
  FramedDecoder(std::shared_ptr<Source> source, std::shared_ptr<const AvroSchema> reader,
                std::shared_ptr<registry::Client> registry)
      : source_(std::move(source)), reader_(std::move(reader)), registry_(std::move(registry)) {}

  DecodedRows decode(std::span<const std::string_view> messages) override {
    fetch_plans(messages);
    DecodedRows rows =
        decode_each(source_->reading(), messages,
                    [&](std::string_view message, auto columns) { return read(message, columns); });
    // An id that the registry lacks now may be there later.
    if (!rows.rejections.empty()) {
      std::erase_if(plans_, [](const auto& entry) { return !entry.second; });
    }
    if (plans_.size() > kMostPlans) plans_.clear();
    return rows;
  }

 private:
  /// Or the cause for rejecting every message of a schema.
  using Plan = std::expected<std::unique_ptr<const ReadPlan>, std::string>;

  /// Asks for all that are missing at once, and throws FormatNotReady until they are there.
  void fetch_plans(std::span<const std::string_view> messages) {
    bool is_ready = true;
    std::optional<registry::SchemaId> previous;
    for (const std::string_view message : messages) {
      const std::optional<registry::SchemaId> id = registry::read_frame(message);
      if (!id || std::exchange(previous, id) == id || plans_.contains(*id)) continue;
      const auto stored = registry_->schema_of(*id);
      is_ready = is_ready && stored.has_value();
      if (!stored) continue;
      std::optional<Plan>& plan = plans_[*id];
      if (*stored) plan = make_plan(*id, **stored);
    }
    if (!is_ready) throw FormatNotReady();
  }

  Plan make_plan(registry::SchemaId id, const registry::StoredSchema& stored) {
    const std::string name = fmt::format("schema {} of the registry", id);
    if (stored.type != "AVRO") {
      return std::unexpected(fmt::format("{} is of type {}, not AVRO", name, quote(stored.type)));
    }
    const auto writer = parse_schema(stored.text, stored.references);
    if (!writer) return std::unexpected(fmt::format("{} is invalid: {}", name, writer.error()));
    const Reading& reading = source_->reading();
    auto plan = std::make_unique<const ReadPlan>(*writer, reader_, reading.columns, reading.wanted);
    source_->report_absences(*plan, name);
    return plan;
  }

  std::optional<std::string> read(std::string_view message, std::span<Column> columns) {
    const std::optional<registry::SchemaId> id = registry::read_frame(message);
    if (!id) return lacks_frame(message);
    const std::optional<Plan>& known = plans_.at(*id);
    if (!known) return fmt::format("the registry has no schema with the message's id, {}", *id);
    if (!*known) return known->error();
    const ReadPlan& plan = ***known;

    std::size_t start = registry::kFrameSize;
    // Confluent's serializer leaves out the length when the whole value is bytes.
    if (plan.root().from->kind == Kind::kBytes && message.size() <= kMaxMessageBytes) {
      with_length_.clear();
      append_bytes(message.substr(std::exchange(start, 0)), with_length_);
      message = with_length_.view();
    }
    std::optional<std::string> cause = rows_.read(plan, message, start, columns);
    if (cause) *cause += fmt::format(" (schema {})", *id);
    return cause;
  }

  static std::string lacks_frame(std::string_view message) {
    if (message.empty() || message.front() == 0) {
      return fmt::format("the message has {}, too few for Confluent's magic byte and a schema id",
                         count_of(message.size(), "byte"));
    }
    const std::string_view guess = guess_at(message);
    return fmt::format("the magic byte is 0x{:02x}, and not Confluent's 0x00{}",
                       static_cast<std::uint8_t>(message.front()),
                       guess.empty() ? "; Avro without a schema id is format 'avro'" : guess);
  }

  std::shared_ptr<Source> source_;
  std::shared_ptr<const AvroSchema> reader_;
  std::shared_ptr<registry::Client> registry_;
  /// Empty for an id that the registry lacks.
  std::unordered_map<registry::SchemaId, std::optional<Plan>> plans_;
  RowReader rows_;
  ByteBuffer with_length_;
};

}  // namespace

DecoderFactory plan_bare_decoder(const Reading& reading, std::shared_ptr<const AvroSchema> writer) {
  auto plan =
      std::make_shared<const ReadPlan>(std::move(writer), nullptr, reading.columns, reading.wanted);
  if (const std::optional<std::string> mismatch = plan->find_mismatch())
    throw UsageError(*mismatch);
  return [source = std::make_shared<Source>(reading), plan = std::move(plan)] {
    return std::make_unique<BareDecoder>(source, plan);
  };
}

DecoderFactory plan_framed_decoder(const Reading& reading, std::shared_ptr<const AvroSchema> reader,
                                   std::shared_ptr<registry::Client> registry) {
  return [source = std::make_shared<Source>(reading), reader = std::move(reader),
          registry = std::move(registry)] {
    return std::make_unique<FramedDecoder>(source, reader, registry);
  };
}

}  // namespace weir::avro
