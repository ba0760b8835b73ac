#include "sql/operators/watermark_generator.h"

#include <memory>
#include <utility>

#include "sql/expr/calendar.h"
#include "sql/expr/evaluator.h"
#include "sql/expr/type_rules.h"

namespace weir::sql {
namespace {

class ExpressionWatermarks final : public WatermarkGenerator {
 public:
  explicit ExpressionWatermarks(ExprPtr millis) : millis_(std::move(millis)) {}

  ColumnPtr propose(const RowBatch& rows) override { return evaluate(*millis_, rows); }

 private:
  ExprPtr millis_;
};

}  // namespace

WatermarkGeneratorFactory make_watermark_factory(const ExprPtr& timestamp) {
  const ExprPtr millis =
      finish({.kind = Expr::Kind::kCall,
              .type = kBigIntType,
              .name = "EPOCH_MILLIS",
              .args = {timestamp},
              .kernel = per_row([](Int128 nanos) { return floor_divide(nanos, kNanosPerMilli); })});
  return [millis] { return std::make_unique<ExpressionWatermarks>(millis); };
}

}  // namespace weir::sql
