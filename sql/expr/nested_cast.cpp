#include "sql/expr/nested_cast.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "runtime/data/row_batch.h"
#include "sql/expr/evaluator.h"
#include "sql/expr/item_kernel.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

/// The items of a batch that belong to one child of their type.
struct ChildItems {
  /// The row that each came from; never decreasing.
  std::vector<RowIndex> rows;
  ColumnPtr original;
  ColumnPtr converted;
};

/// Whether TRY_CAST gave NULL where CAST would fail. A number that has too many digits for a
/// DECIMAL is NULL under both.
bool has_failed(const DataType& from, Item original, Item converted) {
  if (!is_null(converted) || is_null(original)) return false;
  return from.is_floating() ? !std::isfinite(value_of<double>(original)) : !from.is_numeric();
}

struct Conversion {
  DataType from;
  Exprs converters;
  Assembler assemble;
  OnFailure on_failure;

  void operator()(Operands operands, std::size_t rows, Column& out) const {
    const std::vector<ChildItems> children = convert(split(operands[0], rows), out);
    std::vector<std::size_t> next(children.size());
    Items items;
    for (std::size_t row = 0; row < rows; ++row) {
      bool gives_null = operands[0].is_null(row);
      items.clear();
      for (std::size_t child = 0;; child = child_at(from, child + 1)) {
        const ChildItems& source = children[child];
        if (next[child] == source.rows.size() || source.rows[next[child]] != row) break;
        items.push_back(item_at(*source.converted, next[child]));
        if (on_failure == OnFailure::kNull) {
          gives_null |=
              has_failed(from.child(child), item_at(*source.original, next[child]), items.back());
        }
        ++next[child];
      }
      if (gives_null) {
        out.append_null();
      } else {
        assemble(items, out);
      }
    }
  }

  std::vector<ChildItems> split(const Operand& values, std::size_t rows) const {
    std::vector<ChildItems> children(converters.size());
    std::vector<Column> columns;
    for (const Field& child : *from.children) columns.emplace_back(child.type.storage());
    for (RowIndex row = 0; row < rows; ++row) {
      if (values.is_null(row)) continue;
      ItemReader items(values.bytes(row));
      for (std::size_t child = 0; !items.at_end(); child = child_at(from, child + 1)) {
        append_to_column(items.next(), columns[child]);
        children[child].rows.push_back(row);
      }
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      children[i].original = share(std::move(columns[i]));
    }
    return children;
  }

  std::vector<ChildItems> convert(std::vector<ChildItems> children, Column& out) const {
    for (std::size_t i = 0; i < children.size(); ++i) {
      ChildItems& child = children[i];
      try {
        child.converted = evaluate(*converters[i], RowBatch(child.rows.size(), {child.original}));
      } catch (const RowError& error) {
        // The size of `out` tells the evaluator which row failed.
        while (out.size() < child.rows[error.row()]) out.append_null();
        throw ValueError(error.what());
      }
    }
    return children;
  }
};

bool keeps_bytes(const ExprPtr& converter) {
  return converter->kind == Expr::Kind::kColumn ||
         (converter->kind == Expr::Kind::kRelabel && keeps_bytes(converter->args[0]));
}

void put_text(TypeId id, const Items& items, Column& out) {
  std::string_view brackets = id == TypeId::kArray ? "[]" : "()";
  if (id == TypeId::kMap) brackets = "{}";
  ByteBuffer& text = out.unfinished_bytes();
  const std::size_t start = text.size();
  text.push_back(brackets[0]);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text.append(id == TypeId::kMap && i % 2 == 1 ? "=" : ", ");
    text.append(is_null(items[i]) ? "NULL" : items[i]);
  }
  text.push_back(brackets[1]);
  check_value_size(text.size() - start);
  out.finish_bytes();
}

}  // namespace

Exprs converters_for(
    const DataType& nested,
    const std::function<ExprPtr(const ExprPtr& item, std::size_t child)>& convert) {
  Exprs converters;
  for (const Field& child : *nested.children) {
    converters.push_back(convert(column_ref(0, child), converters.size()));
  }
  return converters;
}

ExprPtr convert_items(std::string name, const DataType& type, const ExprPtr& value,
                      Exprs converters, Assembler assemble, OnFailure on_failure) {
  const bool uses_time_zone = std::ranges::any_of(converters, &Expr::uses_time_zone);
  return finish(
      {.kind = Expr::Kind::kCall,
       .type = type,
       .name = std::move(name),
       .args = {value},
       .kernel = Conversion{value->type, std::move(converters), std::move(assemble), on_failure},
       .uses_time_zone = uses_time_zone});
}

ExprPtr cast_items(const ExprPtr& value, const DataType& to, OnFailure on_failure,
                   const std::function<ExprPtr(const ExprPtr& item, const DataType& to)>& convert) {
  if (value->type == all_nullable(to)) return value;
  Exprs converters = converters_for(value->type, [&](const ExprPtr& item, std::size_t child) {
    return convert(item, to.child(child));
  });
  if (std::ranges::all_of(converters, keeps_bytes)) {
    return finish({.kind = Expr::Kind::kRelabel, .type = to, .name = "CAST", .args = {value}});
  }
  const bool may_repeat_keys = to.id == TypeId::kMap && !keeps_bytes(converters[0]);
  const auto assemble = [=](Items& items, Column& out) {
    if (may_repeat_keys) merge_repeated_keys(to.child(0), items);
    put_nested(out, items);
  };
  return convert_items(on_failure == OnFailure::kFail ? "CAST" : "TRY_CAST", to, value,
                       std::move(converters), assemble, on_failure);
}

ExprPtr nested_to_text(const ExprPtr& value, const Session& session) {
  Exprs converters = converters_for(value->type, [&](const ExprPtr& item, std::size_t /*child*/) {
    return cast(item, DataType::string(), session);
  });
  return convert_items(
      "CAST", DataType::string(), value, std::move(converters),
      [id = value->type.id](Items& items, Column& out) { put_text(id, items, out); });
}

}  // namespace weir::sql
