#include "sql/expr/nested_operators.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/expr/item_kernel.h"
#include "sql/expr/type_rules.h"

// The constructors of nested values, and the ways to reach inside one.

namespace weir::sql {
namespace {

using Args = std::span<const Item>;

void put_arguments(Args args, Items& /*scratch*/, Column& out) { put_nested(out, args); }

ExprPtr bind_array(Call& call) {
  const DataType type = DataType::array(call.unify());
  return call.result(type, per_row_of_items(put_arguments, /*strict=*/0));
}

ExprPtr bind_row(Call& call) {
  Schema fields;
  for (std::size_t i = 0; i < call.size(); ++i) {
    fields.push_back({fmt::format("EXPR${}", i), call.type(i)});
  }
  return call.result(DataType::row(std::move(fields)),
                     per_row_of_items(put_arguments, /*strict=*/0));
}

ExprPtr bind_map(Call& call) {
  if (call.size() % 2 != 0) throw ExpressionError("MAP needs a value after each key");
  std::array<Exprs, 2> sides;
  for (std::size_t i = 0; i < call.size(); ++i) sides[i % 2].push_back(call.args[i]);
  const DataType key = call.common_type_of(sides[0]);
  const DataType type = DataType::map(key, call.common_type_of(sides[1]));
  for (std::size_t i = 0; i < call.size(); ++i) call.coerce(i, type.child(i % 2));
  const auto build = [key](Args args, Items& entries, Column& out) {
    entries.assign(args.begin(), args.end());
    merge_repeated_keys(key, entries);
    put_nested(out, entries);
  };
  return call.result(type, per_row_of_items(build, /*strict=*/0));
}

/// NULL past the end.
Item item_number(std::string_view nested, std::size_t index) {
  ItemReader items(nested);
  for (; index > 0 && !items.at_end(); --index) items.next();
  return items.next();
}

ExprPtr bind_element(Call& call) {
  if (call.type(1).id == TypeId::kNull) call.coerce(1, kIntType);
  const Expr& index = *call.args[1];
  if (!index.type.is_integer()) {
    throw ExpressionError("the index of an ARRAY must be an integer, not " +
                          index.type.to_string());
  }
  if (index.is_literal() && !index.is_null_literal() && index.value<std::int64_t>() < 1) {
    throw ExpressionError("the first element of an ARRAY has the index 1");
  }
  return call.result(
      call.type(0).child(0), per_row_of_items([](Args args, Items& /*scratch*/, Column& out) {
        const auto position = value_of<std::int64_t>(args[1]);
        append_to_column(position < 1 ? Item() : item_number(args[0], position - 1), out);
      }));
}

ExprPtr bind_lookup(Call& call) {
  const DataType key_type = unify_with_first_child(call);
  const auto look_up = [canonical = CanonicalItems(key_type)](Args args, Items& /*scratch*/,
                                                              Column& out) mutable {
    canonical.clear();
    const Item wanted = canonical(args[1]);
    for (ItemReader entries(args[0]); !entries.at_end();) {
      const Item key = entries.next();
      const Item value = entries.next();
      if (same_bytes(canonical(key), wanted)) return append_to_column(value, out);
    }
    out.append_null();
  };
  return call.result(call.type(0).child(1), per_row_of_items(look_up));
}

ExprPtr bind_item(Call& call) {
  switch (call.type(0).id) {
    case TypeId::kArray:
      return bind_element(call);
    case TypeId::kMap:
      return bind_lookup(call);
    case TypeId::kRow:
      return field_of(call.args[0], call.constant_text(1, "the field's name"));
    default:
      throw ExpressionError("[...] needs an ARRAY or a MAP, not " + call.type(0).to_string());
  }
}

ExprPtr bind_field(Call& call) { return field_of(call.args[0], call.args[1]->name); }

constexpr auto kOperators = std::to_array<Function>({
    {"ARRAY", "ANY...", bind_array},
    {"MAP", "ANY...", bind_map},
    {"ROW", "ANY...", bind_row},
    {"[]", "ANY, ANY", bind_item},
    {".", "ANY, KEYWORD", bind_field},
});

}  // namespace

ExprPtr field_of(const ExprPtr& row, std::string_view name) {
  if (row->type.id != TypeId::kRow) {
    throw ExpressionError(
        fmt::format("a value of type {} has no field {}", row->type.to_string(), quote(name)));
  }
  const Schema& fields = *row->type.children;
  const auto field = std::ranges::find(fields, name, &Field::name);
  if (field == fields.end()) {
    std::vector<std::string> known;
    for (const Field& other : fields) known.push_back(other.name);
    throw ExpressionError("unknown field " + quote(name) + did_you_mean(name, known));
  }
  const auto pick = [index = field - fields.begin()](Args args, Items& /*scratch*/, Column& out) {
    append_to_column(item_number(args[0], index), out);
  };
  return finish({.kind = Expr::Kind::kCall,
                 .type = field->type,
                 .name = ".",
                 .args = {row, symbol(field->name)},
                 .kernel = per_row_of_items(pick)});
}

ExprPtr canonical(const ExprPtr& value) {
  if (!value->type.is_nested() || has_one_spelling(value->type)) return value;
  const auto respell = [form = CanonicalItems(value->type)](Args args, Items& /*scratch*/,
                                                            Column& out) mutable {
    form.clear();
    out.append_bytes(form(args[0]));
  };
  return finish({.kind = Expr::Kind::kCall,
                 .type = value->type,
                 .name = "CANONICAL",
                 .args = {value},
                 .kernel = per_row_of_items(respell)});
}

DataType unify_with_first_child(Call& call) {
  const DataType nested = call.type(0);
  const std::optional<DataType> common = common_type(nested.child(0), call.type(1));
  if (!common) {
    const bool is_map = nested.id == TypeId::kMap;
    throw ExpressionError(fmt::format("the {} here are of type {}, not {}; use CAST",
                                      is_map ? "keys" : "elements", nested.child(0).to_string(),
                                      call.type(1).to_string()));
  }
  require_no_rounding(call, nested.child(0), *common);
  require_no_rounding(call, call.type(1), *common);
  call.coerce(0, nested.id == TypeId::kMap ? DataType::map(*common, nested.child(1))
                                           : DataType::array(*common));
  call.coerce(1, *common);
  return *common;
}

void require_no_rounding(const Call& call, const DataType& from, const DataType& common) {
  if (from.id != common.id) return;
  if (from.id == TypeId::kDecimal && from.scale > common.scale) {
    call.fail_types("no DECIMAL holds both without rounding; use CAST");
  }
  for (std::size_t i = 0; from.is_nested() && i < from.children->size(); ++i) {
    require_no_rounding(call, from.child(i), common.child(i));
  }
}

void require_order(const Call& call, const DataType& type) {
  if (type.is_nested()) call.fail_types("an ARRAY, a MAP or a ROW has no order");
}

std::span<const Function> nested_operators() { return kOperators; }

}  // namespace weir::sql
