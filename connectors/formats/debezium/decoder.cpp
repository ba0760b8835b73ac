#include "connectors/formats/debezium/decoder.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/log.h"
#include "connectors/formats/debezium/event_reader.h"
#include "connectors/formats/debezium/metadata.h"
#include "connectors/formats/debezium/respeller.h"
#include "runtime/data/row_kinds.h"

namespace weir::debezium {
namespace {

/// The rows of some events, as JSON objects that have yet to be decoded.
struct Images {
  Column rows{Storage::kBytes};
  /// Empty if none is wanted.
  Column metadata{Storage::kBytes};
  std::vector<RowIndex> messages;
  std::vector<RowKind> kinds;
  /// For each message of the batch, whether it must give no row, and why if that is known.
  std::vector<bool> is_spoilt;
  std::vector<Rejection> faults;

  void spoil(RowIndex message, std::string cause) {
    is_spoilt[message] = true;
    faults.push_back({message, std::move(cause)});
  }
  void spoil_by_image(std::size_t image, const std::string& cause) {
    spoil(messages[image], is_retraction(kinds[image]) ? "in 'before', " + cause : cause);
  }

  /// `objects` are the rows or the metadata. One that gives no row spoils its message, so an update
  /// never gives half of itself.
  DecodedRows decode(Decoder& decoder, const Column& objects) {
    std::vector<std::string_view> texts;
    texts.reserve(objects.size());
    for (std::size_t image = 0; image < objects.size(); ++image) {
      texts.push_back(objects.bytes(image));
    }
    DecodedRows decoded = decoder.decode(texts);
    for (const Rejection& rejection : decoded.rejections) {
      if (&objects == &rows) {
        spoil_by_image(rejection.message, rejection.cause);
      } else {
        spoil(messages[rejection.message], rejection.cause);
      }
    }
    auto next = decoded.message_of_row.begin();
    for (RowIndex image = 0; image < objects.size(); ++image) {
      if (next != decoded.message_of_row.end() && *next == image) {
        ++next;
      } else {
        is_spoilt[messages[image]] = true;
      }
    }
    return decoded;
  }

  void drop_spoilt_rows(DecodedRows& decoded) const {
    std::vector<RowIndex> kept;
    for (RowIndex row = 0; row < decoded.message_of_row.size(); ++row) {
      if (!is_spoilt[messages[decoded.message_of_row[row]]]) kept.push_back(row);
    }
    if (kept.size() == decoded.message_of_row.size()) return;
    for (Column& column : decoded.columns) column = column.take(kept);
  }
};

/// Cuts the rows out of all the events of a batch, and has the `json` format read them at once.
class DebeziumDecoder final : public Decoder {
 public:
  explicit DebeziumDecoder(const DecoderPlan& plan)
      : plan_(plan),
        events_(plan.settings),
        respeller_(plan.fields, plan.settings),
        rows_(plan.make_row_decoder()),
        metadata_(make_metadata_decoder(plan.metadata, plan.settings)) {}

  DecodedRows decode(std::span<const std::string_view> messages) override {
    Images images{.is_spoilt = std::vector<bool>(messages.size())};
    for (RowIndex message = 0; message < messages.size(); ++message) {
      if (!messages[message].empty()) add_message(message, messages[message], images);
    }
    DecodedRows rows = images.decode(*rows_, images.rows);
    DecodedRows metadata = images.decode(*metadata_, images.metadata);

    DecodedRows result{.ignored_values = rows.ignored_values + metadata.ignored_values};
    if (std::ranges::contains(images.is_spoilt, true)) {
      images.drop_spoilt_rows(rows);
      images.drop_spoilt_rows(metadata);
      report_faults(images, result);
    }
    auto next_field = rows.columns.begin();
    auto next_metadata = metadata.columns.begin();
    for (const bool is_metadata : plan_.is_metadata) {
      result.columns.push_back(std::move(is_metadata ? *next_metadata++ : *next_field++));
    }
    for (std::size_t image = 0; image < images.messages.size(); ++image) {
      if (images.is_spoilt[images.messages[image]]) continue;
      result.message_of_row.push_back(images.messages[image]);
      result.kinds.push_back(images.kinds[image]);
    }
    return result;
  }

 private:
  void add_message(RowIndex message, std::string_view text, Images& images) {
    std::expected<Value, std::string> root = events_.parse(text);
    if (!root) return images.spoil(message, std::move(root.error()));
    if (!root->is_array()) return add_event(message, *root, images);
    root->for_each_element([&](const Value& element) {
      if (!images.is_spoilt[message]) add_event(message, element, images);
    });
  }

  void add_event(RowIndex message, const Value& value, Images& images) {
    std::expected<Event, std::string> event = events_.read(value);
    if (!event) return images.spoil(message, std::move(event.error()));
    if (event->new_schema) respeller_.expect(*event->new_schema);
    const auto add = [&](const Value& row, RowKind kind) {
      images.messages.push_back(message);
      images.kinds.push_back(kind);
      const std::optional<std::string> fault =
          respeller_.append(row, images.rows.unfinished_bytes());
      images.rows.finish_bytes();
      if (fault && !plan_.settings.ignore_parse_errors) {
        images.spoil_by_image(images.kinds.size() - 1, *fault);
      }
      if (fault) warn_once("a value", *fault);
      if (plan_.metadata.empty()) return;
      append_metadata(*event, plan_.metadata, images.metadata.unfinished_bytes());
      images.metadata.finish_bytes();
    };
    if (event->before) add(event->before, event->after ? RowKind::kUpdateBefore : RowKind::kDelete);
    if (event->after) add(event->after, event->before ? RowKind::kUpdateAfter : RowKind::kInsert);
  }

  void report_faults(Images& images, DecodedRows& result) {
    if (plan_.settings.ignore_parse_errors) {
      result.ignored_messages = std::ranges::count(images.is_spoilt, true);
      if (!images.faults.empty()) warn_once("a message", images.faults.front().cause);
      return;
    }
    std::ranges::stable_sort(images.faults, {}, &Rejection::message);
    for (Rejection& fault : images.faults) {
      if (!result.rejections.empty() && result.rejections.back().message == fault.message) continue;
      result.rejections.push_back(std::move(fault));
    }
  }

  /// Such faults come from a setting, so they tend to hit every message.
  void warn_once(const std::string& what, const std::string& cause) {
    if (!plan_.settings.ignore_parse_errors || std::exchange(has_warned_, true)) return;
    log::warn("Ignoring " + what +
              " of a Debezium changelog, and only counting any more: " + cause);
  }

  const DecoderPlan plan_;
  EventReader events_;
  Respeller respeller_;
  std::unique_ptr<Decoder> rows_;
  std::unique_ptr<Decoder> metadata_;
  bool has_warned_ = false;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(const DecoderPlan& plan) {
  return std::make_unique<DebeziumDecoder>(plan);
}

}  // namespace weir::debezium
