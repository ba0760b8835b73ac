#include "connectors/kafka/listener/dead_letters.h"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/kafka/client/dead_letter.h"
#include "connectors/kafka/client/headers.h"

namespace weir::listener {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kKafkasSizeLimit = 1'048'588;
/// What a letter's headers may add to its record.
constexpr std::size_t kHeaderRoom = 65'536;
constexpr std::size_t kLongestMessage = 4096;

bool is_about_size(const Error& error) {
  return !error.restart_can_help() && std::string_view(error.what()).contains("size too large");
}

}  // namespace

std::string DeadLetters::send(const kafka::Received& record, const Failure& failure) {
  const kafka::TopicPartition origin{std::string(record.topic), record.partition};
  std::string topic = origin.topic + plan_.factory.error_handler.dead_letter_suffix;
  Destination& destination = destinations_[topic];
  if (Clock::now() >= destination.known_until) destination = look_up(topic, origin.topic);

  const std::string message = printable(failure.message.substr(0, kLongestMessage));
  ByteBuffer headers;
  kafka::append_failure_headers(record.headers.view(), failure.type, message, headers);
  if (failure.stage == Failure::Stage::kKey) {
    kafka::append_header("kafka_dlt-key-exception-fqcn", failure.type, headers);
    kafka::append_header("kafka_dlt-key-exception-message", message, headers);
  }
  kafka::append_original_headers(
      {origin, record.offset, record.timestamp, record.timestamp_type, plan_.endpoint.group},
      headers);

  ByteBuffer place_only;
  place_only.append(record.headers.view());
  kafka::append_original_headers({origin, record.offset}, place_only);
  const std::array choices = {headers.view(), place_only.view(), record.headers.view()};

  kafka::OutgoingRecord letter{.key = record.key, .value = record.value, .topic = topic};
  if (record.partition < destination.partitions) letter.partition = record.partition;
  const std::size_t chosen = plan_.has_transactions()
                                 ? add_to_transaction(letter, choices, destination.limit)
                                 : write_now(letter, choices, destination.limit);
  if (chosen > 0) {
    log::warn(plan_.line(fmt::format(
        "the dead letter for {}, offset {} has the whole record, but topic {} has no room for {}",
        origin.to_string(), record.offset, quote(topic),
        chosen == 1 ? "all kafka_dlt-* headers" : "any kafka_dlt-* header")));
  }
  return topic;
}

/// Only the brokers can tell whether a compressed letter fits.
std::size_t DeadLetters::write_now(kafka::OutgoingRecord letter,
                                   std::span<const std::string_view> headers, std::size_t limit) {
  const auto is_taken = [&](std::string_view codec) {
    output_.squeeze_with(codec);
    output_.add(letter, limit);
    const std::optional<Error> error = error_from([&] { output_.flush(); });
    if (error && !is_about_size(*error)) throw Error(*error);
    return !error;
  };
  letter.headers = headers.front();
  if (size_on_wire(letter) <= std::min(limit, kKafkasSizeLimit) && is_taken("")) return 0;
  for (std::size_t choice = 0; choice < headers.size(); ++choice) {
    letter.headers = headers[choice];
    // More readers have gzip, and zstd mostly packs tighter.
    if (is_taken("gzip") || is_taken("zstd")) return choice;
  }
  throw PermanentError(
      fmt::format("the record has {} bytes, and is too large for topic {} even when compressed. "
                  "Raise that topic's 'max.message.bytes'",
                  with_commas(size_on_wire(letter)), quote(letter.topic)));
}

/// A refusal would fail the transaction, so it relies on compression only if nothing else fits.
std::size_t DeadLetters::add_to_transaction(kafka::OutgoingRecord letter,
                                            std::span<const std::string_view> headers,
                                            std::size_t limit) {
  const auto fitting = std::ranges::find_if(headers, [&](std::string_view choice) {
    letter.headers = choice;
    return size_on_wire(letter) <= limit;
  });
  const std::size_t choice = fitting == headers.end() ? 0 : fitting - headers.begin();
  letter.headers = headers[choice];
  if (size_on_wire(letter) > std::min({limit, kKafkasSizeLimit, output_.record_limit()}))
    output_.squeeze_with("zstd");
  output_.add(letter, limit);
  return choice;
}

void DeadLetters::create(const std::string& topic, const std::string& source) {
  const std::size_t sources_limit = size_limit(source);
  // The source's writers may compress better than we do. But the brokers may have a ceiling.
  for (const std::size_t factor : {2, 1}) {
    const std::size_t limit = std::min<std::size_t>(factor * sources_limit + kHeaderRoom,
                                                    std::numeric_limits<std::int32_t>::max());
    if (cluster_.create_topic(
            topic, {{"max.message.bytes", std::to_string(limit)}, {"cleanup.policy", "delete"}})) {
      log::info(plan_.line("created topic " + quote(topic)));
      return;
    }
  }
  throw PermanentError(
      fmt::format("the brokers refuse to create topic {}; create it yourself", quote(topic)));
}

DeadLetters::Destination DeadLetters::look_up(const std::string& topic, const std::string& source) {
  if (!cluster_.find_topic(topic)) create(topic, source);
  const kafka::TopicInfo info = cluster_.describe_patiently({topic}).front();
  if (!info.exists()) throw TransientError(fmt::format("topic {} is not there yet", quote(topic)));
  return {info.partitions, size_limit(topic), Clock::now() + 5s};
}

std::size_t DeadLetters::size_limit(const std::string& topic) {
  const OptionMap config = cluster_.topic_config(topic).value_or(OptionMap());
  return static_cast<std::size_t>(
      kafka::number_in(config, "max.message.bytes").value_or(kKafkasSizeLimit));
}

}  // namespace weir::listener
