#include "connectors/kafka/sink/dead_letter_writer.h"

#include <optional>
#include <string>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/client/dead_letter.h"
#include "connectors/kafka/sink/record_block.h"

namespace weir::kafka {
namespace {

constexpr std::string_view kBeforeOffset = ", offset ";

/// None unless the row came from Kafka.
std::optional<OriginalRecord> parse_origin(std::string_view origin) {
  const std::size_t at = origin.rfind(kBeforeOffset);
  if (at == std::string_view::npos) return std::nullopt;
  const auto partition = TopicPartition::from_string(origin.substr(0, at));
  const auto offset = parse_integer(origin.substr(at + kBeforeOffset.size()));
  if (!partition || !offset) return std::nullopt;
  return OriginalRecord{.partition = *partition, .offset = *offset};
}

bool take_turn(std::atomic<TimePoint>& next) {
  TimePoint due = next;
  const TimePoint now = Clock::now();
  return now >= due && next.compare_exchange_strong(due, now + std::chrono::seconds(1));
}

}  // namespace

std::string name_row(std::string_view origin) {
  return origin.empty() ? "a row" : fmt::format("the row from {}", origin);
}

void DeadLetterWriter::write_about(const OutgoingRecord& record, std::string_view origin,
                                   std::string_view kind, std::string_view cause,
                                   ByteBuffer& block) {
  if (take_turn(next_refusal_warning_)) {
    log::warn(fmt::format("Sending {} to topic {}: {}", name_row(origin),
                          quote(config_.errors_topic), cause));
  }
  ByteBuffer headers;
  append_failure_headers(record.headers, kind, cause, headers);
  if (const auto original = parse_origin(origin)) append_original_headers(*original, headers);
  write({.key = record.key,
         .value = record.value,
         .headers = headers.view(),
         .topic = config_.errors_topic},
        origin, block);
}

void DeadLetterWriter::write(OutgoingRecord letter, std::string_view origin, ByteBuffer& block) {
  letter.partition = OutgoingRecord::kAnyPartition;
  letter.timestamp.reset();
  const std::string topic(letter.topic.empty() ? std::string_view(target_.topic) : letter.topic);
  const TopicRules& rules = target_.topics.at(topic);
  const std::size_t size = size_on_wire(letter);
  if (size > rules.size_limit && take_turn(next_cut_warning_)) {
    std::string source(origin);
    if (const auto original = find_original(letter.headers);
        original && config_.holds_dead_letters) {
      source =
          fmt::format("{}{}{}", original->partition.to_string(), kBeforeOffset, original->offset);
    }
    log::warn(fmt::format(
        "The dead letter for {} is cut to fit topic {}: it takes {} bytes, and {} allows {}. To "
        "keep such letters whole, raise that and restart the job",
        name_row(source), quote(topic), size, rules.size_limit_setting, rules.size_limit));
  }
  ByteBuffer headers;
  append_record(cut_to_fit(letter, rules.size_limit, headers), block);
}

}  // namespace weir::kafka
