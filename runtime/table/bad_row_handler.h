#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "runtime/data/row_batch.h"
#include "runtime/graph/operator.h"
#include "runtime/table/bad_rows.h"

namespace weir {

/// The side output for dead letters. Its rows have these kBytes columns.
namespace dead_letters {

inline constexpr std::string_view kTag = "dead letters";

/// As in Origins::records.
inline constexpr std::size_t kRecord = 0;
/// A name for the kind of fault, which consumers may branch on.
inline constexpr std::size_t kKind = 1;
inline constexpr std::size_t kMessage = 2;

inline constexpr std::string_view kUnreadableRecord = "weir.UnreadableRecord";
inline constexpr std::string_view kFailedExpression = "weir.FailedExpression";

}  // namespace dead_letters

/// Keeps one operator going past bad rows: it counts them, logs at most one a second, and emits
/// dead letters. One instance serves one subtask.
class BadRowHandler {
 public:
  /// `purpose` is added to the cause of a step's failure.
  BadRowHandler(BadRowPolicy policy, ChangelogMode changelog, const OperatorContext& context,
                std::string purpose);

  bool fails() const { return policy_ == BadRowPolicy::kFail; }

  /// Calls `step` on `rows`; or, if that throws RowError, on ever smaller parts of them in order,
  /// until it has succeeded for every row but the bad ones. So a call that throws must have had no
  /// effect. `step` returns what to emit, or null. With the policy kFail, the error is let through.
  using Step = std::function<BatchPtr(const RowBatch&)>;
  void emit_good_rows(const RowBatch& rows, const Step& step, Output& out);

  /// For a policy other than kFail. `place` holds the record's origin and has one row.
  void reject(const RowBatch& place, std::string_view kind, const std::string& cause, Output& out);

 private:
  const BadRowPolicy policy_;
  const ChangelogMode changelog_;
  const std::string purpose_;
  Counter& rejected_;
  TimePoint next_log_;
  /// The origin of the last letter. A record with many bad rows gets one letter.
  std::string last_letter_;
};

}  // namespace weir
