// Counts the words of a topic of text, exactly once. For each word read, it writes the word as the
// key and its count so far as the value.
//
//   weir run word-count.so -- --bootstrap localhost:9092 --input lines --output word-counts

#include <cctype>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <weir/weir.h>

namespace {

using namespace std::chrono_literals;

struct WordCount {
  std::string word;
  std::int64_t count = 0;
};

void split_into_words(const std::string& line, weir::Collector<WordCount>& out) {
  std::string word;
  for (const unsigned char c : line + ' ') {
    if (std::isalnum(c) != 0 || c > 0x7f) {
      word += static_cast<char>(std::tolower(c));
    } else if (!word.empty()) {
      out.collect({std::exchange(word, {}), 1});
    }
  }
}

void word_count(weir::Environment& env) {
  const std::string servers = env.parameter("bootstrap");
  const std::string output = env.parameter("output", "word-counts");
  env.enable_checkpointing(1s);

  const auto lines =
      weir::KafkaSource<std::string>()
          .set_bootstrap_servers(servers)
          .set_topics({env.parameter("input", "lines")})
          .set_group_id(output)
          .set_value_deserializer([](std::string_view value) { return std::string(value); });

  const auto counts = weir::KafkaSink<WordCount>()
                          .set_bootstrap_servers(servers)
                          .set_topic(output)
                          .set_delivery_guarantee(weir::DeliveryGuarantee::kExactlyOnce)
                          .set_transactional_id_prefix(output)
                          .set_record_serializer([](const WordCount& total) {
                            return weir::ProducerRecord{total.word, std::to_string(total.count)};
                          });

  env.from_source(lines, weir::WatermarkStrategy<std::string>::no_watermarks(), "lines")
      .flat_map<WordCount>(split_into_words)
      .name("split")
      .key_by(&WordCount::word)
      .reduce([](WordCount total, const WordCount& next) {
        total.count += next.count;
        return total;
      })
      .uid("count")
      .name("count")
      .sink_to(counts)
      .name("counts");
}

}  // namespace

WEIR_JOB(word_count);
