#include "connectors/formats/json/decoder.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/row_builder.h"
#include "connectors/formats/json/scanner.h"
#include "connectors/formats/json/syntax.h"
#include "connectors/formats/raw/charset.h"

namespace weir::json {
namespace {

/// A run ends at this size, so that it and simdjson's index of it stay in the nearest cache.
constexpr std::size_t kRunBytes = 8 << 10;
/// After a message larger than this the scanner's buffers are given back.
constexpr std::size_t kLargestKeptBytes = 4 << 20;

/// How many messages ahead to ask for memory, which another thread usually wrote.
constexpr std::size_t kPrefetchDistance = 16;

void prefetch(std::string_view message) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kLines = 4;
  for (std::size_t i = 0; i < kLines; ++i) {
    __builtin_prefetch(message.data() + std::min(i * kCacheLine, message.size()));
  }
}

/// Scans messages in runs. A run with a syntax error in it is done again, a message at a time.
class JsonDecoder final : public Decoder {
 public:
  JsonDecoder(const Schema& schema, const std::vector<std::size_t>& wanted,
              const Settings& settings)
      : rows_(schema, wanted, settings) {}

  DecodedRows decode(std::span<const std::string_view> messages) override {
    rows_.begin_batch(messages.size());
    for (RowIndex next = 0; next < messages.size();) {
      if (messages[next].size() > kMaxMessageBytes) {
        reject_size(next, messages[next].size());
        ++next;
      } else {
        next = read_run(messages, next);
      }
    }
    return rows_.finish_batch();
  }

 private:
  /// Reads some messages from `next` on, and returns the index of the first that is left.
  RowIndex read_run(std::span<const std::string_view> messages, RowIndex next) {
    run_.clear();
    std::size_t bytes = 0;
    for (; next < messages.size() && bytes < kRunBytes; ++next) {
      const std::string_view message = messages[next];
      if (message.size() > kMaxMessageBytes) break;
      if (next + kPrefetchDistance < messages.size()) prefetch(messages[next + kPrefetchDistance]);
      if (!message.empty()) run_.push_back({next, skip_preamble(message)});
      bytes += message.size();
    }
    if (!run_.empty() && !try_scan(run_)) {
      for (const Message& message : run_) {
        if (!try_scan({&message, 1})) repair_or_reject(message.index, messages[message.index]);
      }
    }
    if (bytes > kLargestKeptBytes) scanner_ = make_scanner();
    return next;
  }

  bool try_scan(std::span<const Message> run) {
    const RowBuilder::Mark start = rows_.mark();
    if (scanner_->scan(run, rows_)) return true;
    rows_.roll_back(start);
    return false;
  }

  void repair_or_reject(RowIndex index, std::string_view original) {
    ByteBuffer utf8;
    if (has_utf16_mark(original) && !raw::append_as_utf8(utf8, original, raw::Charset::kUtf16)) {
      original = utf8.view();
    }
    if (std::optional<std::string> error = find_syntax_error(original)) {
      rows_.reject(index, std::move(*error));
      return;
    }
    const std::string repaired = escape_control_characters(skip_preamble(original));
    const Message message{index, repaired};
    if (!try_scan({&message, 1})) rows_.reject(index, "invalid JSON");
  }

  void reject_size(RowIndex index, std::size_t size) {
    rows_.reject(index, fmt::format("the message has {}, and JSON may have at most {} MiB",
                                    count_of(size, "byte"), kMaxMessageBytes >> 20));
  }

  RowBuilder rows_;
  std::unique_ptr<Scanner> scanner_ = make_scanner();
  std::vector<Message> run_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                                      const Settings& settings) {
  return std::make_unique<JsonDecoder>(schema, wanted, settings);
}

}  // namespace weir::json
