#include "connectors/kafka/listener/dead_letters.h"

#include <algorithm>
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

  kafka::OutgoingRecord letter{
      .key = record.key, .value = record.value, .headers = headers.view(), .topic = topic};
  if (record.partition < destination.partitions) letter.partition = record.partition;
  ByteBuffer storage;
  if (size_on_wire(letter) > destination.limit) {
    log::warn(plan_.line(fmt::format(
        "the dead letter for {}, offset {} is cut to the {} bytes that topic {} takes",
        origin.to_string(), record.offset, with_commas(destination.limit), quote(topic))));
    letter = cut_to_fit(letter, destination.limit, storage);
  }
  output_.add(letter, destination.limit);
  if (!plan_.has_transactions()) output_.flush();
  return topic;
}

DeadLetters::Destination DeadLetters::look_up(const std::string& topic, const std::string& source) {
  if (!cluster_.find_topic(topic)) {
    const std::size_t limit = std::min<std::size_t>(size_limit(source) + kHeaderRoom,
                                                    std::numeric_limits<std::int32_t>::max());
    if (!cluster_.create_topic(
            topic, {{"max.message.bytes", std::to_string(limit)}, {"cleanup.policy", "delete"}})) {
      throw PermanentError(
          fmt::format("the brokers refuse to create topic {}; create it yourself", quote(topic)));
    }
    log::info(plan_.line("created topic " + quote(topic)));
  }
  const kafka::TopicInfo info = cluster_.describe_patiently({topic}).front();
  if (!info.exists()) throw TransientError(fmt::format("topic {} is not there yet", quote(topic)));
  const std::size_t limit = std::min(size_limit(topic), output_.record_limit());
  return {info.partitions, std::max(limit, kafka::kSmallestLetterLimit), Clock::now() + 5s};
}

std::size_t DeadLetters::size_limit(const std::string& topic) {
  const OptionMap config = cluster_.topic_config(topic).value_or(OptionMap());
  return static_cast<std::size_t>(
      kafka::number_in(config, "max.message.bytes").value_or(kKafkasSizeLimit));
}

}  // namespace weir::listener
