#include "runtime/data/column.h"

#include <optional>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "runtime/data/row_batch.h"

namespace weir {
namespace {

/// A column's rows, with each value as a small number.
using Model = std::vector<std::optional<int>>;

void append(Column& column, int value) {
  switch (column.storage()) {
    case Storage::kBool:
      return column.append<std::uint8_t>(value);
    case Storage::kInt64:
      return column.append<std::int64_t>(value);
    case Storage::kDouble:
      return column.append<double>(value);
    case Storage::kInt128:
      return column.append<Int128>(value);
    case Storage::kBytes:
      return column.append_bytes(std::string(value, static_cast<char>(value)));
  }
}

int value_at(const Column& column, std::size_t row) {
  switch (column.storage()) {
    case Storage::kBool:
      return column.values<std::uint8_t>()[row];
    case Storage::kInt64:
      return static_cast<int>(column.values<std::int64_t>()[row]);
    case Storage::kDouble:
      return static_cast<int>(column.values<double>()[row]);
    case Storage::kInt128:
      return static_cast<int>(column.values<Int128>()[row]);
    case Storage::kBytes:
      break;
  }
  const std::string_view bytes = column.bytes(row);
  EXPECT_EQ(bytes, std::string(bytes.size(), static_cast<char>(bytes.size())));
  return static_cast<int>(bytes.size());
}

Model model_of(const Column& column) {
  Model model(column.size());
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row)) model[row] = value_at(column, row);
  }
  return model;
}

Column column_of(Storage storage, const Model& model) {
  Column column(storage);
  for (const std::optional<int>& value : model)
    value ? append(column, *value) : column.append_null();
  return column;
}

/// Makes one random change to both.
void change(Column& column, Model& model, std::mt19937& random) {
  const auto any_row = [&] { return static_cast<RowIndex>(random() % model.size()); };
  const std::size_t action = model.empty() ? 0 : random() % 10;
  if (action < 5) {
    append(column, *model.emplace_back(static_cast<int>(random() % 100)));
  } else if (action == 5) {
    column.append_null();
    model.emplace_back();
  } else if (action == 6) {
    const RowIndex row = any_row();
    column.set_null(row);
    model[row].reset();
  } else if (action == 7) {
    const RowIndex row = any_row();
    column.append_from(column_of(column.storage(), model), row);
    model.push_back(model[row]);
  } else if (action == 8) {
    model.resize(any_row());
    column.truncate(model.size());
  } else {
    std::vector<RowIndex> rows(random() % 30);
    Model taken;
    for (RowIndex& row : rows) taken.push_back(model[row = any_row()]);
    column = column.take(rows);
    model = taken;
  }
}

TEST(Column, BehavesAsAVectorOfOptionalValues) {
  std::mt19937 random(1);
  for (const Storage storage :
       {Storage::kBool, Storage::kInt64, Storage::kDouble, Storage::kInt128, Storage::kBytes}) {
    Column column(storage, 3);
    Model model(3, 0);
    EXPECT_FALSE(column.may_have_nulls());
    for (int step = 0; step < 2000; ++step) {
      change(column, model, random);
      ASSERT_EQ(model_of(column), model) << "step " << step;
    }
  }
}

TEST(Column, AddsTheNullsOfAnother) {
  Column column = column_of(Storage::kInt64, {{}, 2, 3, 4});
  column.add_nulls_of(column_of(Storage::kBytes, {1, 2, {}, 4}));
  EXPECT_EQ(model_of(column), (Model{{}, 2, {}, 4}));
}

TEST(Column, TruncatingDropsUnfinishedBytes) {
  Column column(Storage::kBytes);
  column.append_bytes("kept");
  column.unfinished_bytes().append("dropped");
  column.truncate(1);
  column.unfinished_bytes().append("next");
  column.finish_bytes();
  EXPECT_EQ(column.bytes(1), "next");
  EXPECT_EQ(column.byte_size(), 8);
}

TEST(RowBatch, RowsKeepTheirKindsAndOrigins) {
  const auto names = std::make_shared<std::vector<std::string>>(
      std::vector<std::string>{"topic 'a', partition 0", "topic 'a', partition 1"});
  const RowBatch batch(
      3, {share(column_of(Storage::kInt64, {1, {}, 3}))},
      std::make_shared<std::vector<RowKind>>(
          std::vector{RowKind::kInsert, RowKind::kUpdateAfter, RowKind::kDelete}),
      std::make_shared<Origins>(names, std::vector<Origin>{{0, 10}, {1, 20}, {0, 11}}));

  const RowBatch taken = batch.take(std::vector<RowIndex>{2, 1});
  EXPECT_EQ(model_of(taken.column(0)), (Model{3, {}}));
  const RowBatch projected = taken.with_columns({});
  EXPECT_EQ(projected.size(), 2);
  EXPECT_TRUE(projected.columns().empty());
  EXPECT_EQ(projected.kind(0), RowKind::kDelete);
  EXPECT_EQ(projected.origin_of(1), "topic 'a', partition 1, offset 20");
}

TEST(RowBatch, RowsAreInsertsOfUnknownOriginByDefault) {
  const RowBatch taken = RowBatch(2, {}).take(std::vector<RowIndex>{1});
  EXPECT_EQ(taken.size(), 1);
  EXPECT_EQ(taken.kind(0), RowKind::kInsert);
  EXPECT_EQ(taken.origin_of(0), "");
}

}  // namespace
}  // namespace weir
