#include "runtime/table/bad_row_handler.h"

#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "runtime/data/row_kinds.h"
#include "runtime/data/slice.h"
#include "runtime/metrics/names.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

ColumnPtr one_value(std::string_view bytes) {
  Column column(Storage::kBytes);
  column.append_bytes(bytes);
  return share(std::move(column));
}

/// Whether `row` and the one before it are the two halves of an update.
bool ends_update(const RowBatch& rows, std::size_t row) {
  return rows.kind(row - 1) == RowKind::kUpdateBefore && rows.kind(row) == RowKind::kUpdateAfter;
}

}  // namespace

BadRowHandler::BadRowHandler(BadRowPolicy policy, ChangelogMode changelog,
                             const OperatorContext& context, std::string purpose)
    : policy_(policy),
      changelog_(changelog),
      purpose_(std::move(purpose)),
      rejected_(context.metrics.counter(metric::kRecordsRejected)) {}

void BadRowHandler::emit_good_rows(const RowBatch& rows, const Step& step, Output& out) {
  BatchPtr result;
  std::optional<std::string> cause;
  try {
    result = step(rows);
  } catch (const RowError& error) {
    if (fails()) throw;
    cause = error.what();
  }
  if (!cause) {
    if (result) out.emit(result);
    return;
  }
  // A source, which says kAppend whatever it reads, keeps or drops the whole of an update.
  const bool is_one_update = rows.size() == 2 && ends_update(rows, 1);
  if (rows.size() == 1 || (is_one_update && changelog_ == ChangelogMode::kAppend)) {
    return reject(slice(rows, 0, 1), dead_letters::kFailedExpression, *cause + ", " + purpose_,
                  out);
  }
  // Taking out one row at a time would cost the square of a batch that is all bad.
  std::size_t middle = rows.size() / 2;
  if (!is_one_update && ends_update(rows, middle)) ++middle;
  emit_good_rows(slice(rows, 0, middle), step, out);
  emit_good_rows(slice(rows, middle, rows.size()), step, out);
}

void BadRowHandler::reject(const RowBatch& place, std::string_view kind, const std::string& cause,
                           Output& out) {
  rejected_.add();
  // The row that this takes back failed in the same way, and was dealt with then.
  if (changelog_ == ChangelogMode::kRetract && is_retraction(place.kind(0))) return;
  const bool has_letters = policy_ == BadRowPolicy::kDeadLetter;
  if (Clock::now() >= next_log_) {
    next_log_ = Clock::now() + 1s;
    log::warn(fmt::format("{} the record at {}: {} ({} so far in this subtask)",
                          has_letters ? "Writing a dead letter for" : "Skipping",
                          place.origin_of(0), cause, with_commas(rejected_.value())));
  }
  if (!has_letters) return;
  const std::shared_ptr<const Origins>& origins = place.origins();
  if (!origins || !origins->records) {
    throw PermanentError("a row has no input record to make a dead letter of: " + cause);
  }
  std::string origin = place.origin_of(0);
  if (std::exchange(last_letter_, origin) == origin) return;
  std::vector<ColumnPtr> columns = {one_value(origins->records->bytes(origins->record_of_row[0])),
                                    one_value(kind), one_value(cause)};
  out.emit_to(dead_letters::kTag,
              std::make_shared<const RowBatch>(
                  1, std::move(columns), nullptr,
                  std::make_shared<const Origins>(origins->split_names, origins->rows)));
}

}  // namespace weir
