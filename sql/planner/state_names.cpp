#include "sql/planner/state_names.h"

#include <array>
#include <cstddef>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "sql/binder/expression_binder.h"
#include "sql/expr/printer.h"

namespace weir::sql {
namespace {

/// A relation in terms of the stored columns of its table.
struct Derivation {
  std::string table;
  Exprs columns;
  Exprs conditions;
};

/// Each says more than the one before.
using Candidates = std::array<std::string, 3>;

std::string list_of(const Exprs& exprs) {
  std::vector<std::string> texts;
  for (const ExprPtr& expr : exprs) texts.push_back(to_sql(*expr));
  return fmt::to_string(fmt::join(texts, ", "));
}

Derivation derive(const Relation& relation) {
  if (const auto* scan = std::get_if<Scan>(&relation.operation)) {
    Derivation stored{.table = scan->table->stored.name};
    for (std::size_t i = 0; i < relation.schema.size(); ++i) {
      stored.columns.push_back(column_ref(i, relation.schema[i]));
    }
    return stored;
  }
  Derivation derived = derive(*relation.inputs[0]);
  if (const auto* calc = std::get_if<Calc>(&relation.operation)) {
    for (const ExprPtr& condition : substitute(calc->conditions, derived.columns)) {
      derived.conditions.push_back(condition);
    }
    derived.columns = substitute(calc->outputs, derived.columns);
  }
  return derived;
}

Candidates candidates_for(const Relation& relation, const Deduplicate& deduplicate,
                          const Insertion& insertion) {
  const Derivation derived = derive(relation);
  Exprs keys;
  for (const std::size_t key : deduplicate.keys) keys.push_back(derived.columns[key]);
  Candidates names;
  names[0] = fmt::format("deduplicate:{}({})", derived.table, list_of(keys));
  names[1] = fmt::format("{} for {}", names[0], insertion.sink->stored.name);
  names[2] = fmt::format("{} where {:016x}", names[1], checksum(list_of(derived.conditions)));
  return names;
}

void collect(const Relation& relation, const Insertion& insertion,
             std::map<const Relation*, Candidates>& found) {
  if (found.contains(&relation)) return;
  if (const auto* deduplicate = std::get_if<Deduplicate>(&relation.operation)) {
    found[&relation] = at_place(deduplicate->offset,
                                [&] { return candidates_for(relation, *deduplicate, insertion); });
  }
  for (const RelationPtr& input : relation.inputs) collect(*input, insertion, found);
}

}  // namespace

std::map<const Relation*, std::string> name_states(std::span<const Insertion> insertions) {
  std::map<const Relation*, Candidates> found;
  for (const Insertion& insertion : insertions) collect(*insertion.query, insertion, found);

  std::map<std::string, std::size_t> claims;
  for (const auto& [relation, candidates] : found) {
    for (const std::string& name : candidates) ++claims[name];
  }
  std::map<const Relation*, std::string> names;
  for (const auto& [relation, candidates] : found) {
    for (const std::string& name : candidates) {
      names[relation] = name;
      if (claims[name] == 1) break;
    }
  }
  return names;
}

}  // namespace weir::sql
