#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstdint>
#include <optional>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/expr/call.h"
#include "sql/expr/item_kernel.h"
#include "sql/expr/nested_operators.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"

// Functions of ARRAYs and MAPs.

namespace weir::sql {
namespace {

using std::int64_t;
using Args = std::span<const Item>;

const DataType& element_type(const Call& call) { return call.type(0).child(0); }

/// For a function that may look for NULL, or add it: only a NULL array gives NULL.
constexpr std::size_t kFirstOperand = 1;

/// Tells whether an element equals a wanted one, as `=` does, except that NULL equals NULL.
class Matcher {
 public:
  explicit Matcher(const DataType& type) : is_floating_(type.is_floating()), canonical_(type) {}

  void look_for(Item wanted) {
    canonical_.clear();
    wanted_ = canonical_(wanted);
  }

  bool operator()(Item element) {
    if (is_floating_ && !is_null(element) && !is_null(wanted_)) {
      return value_of<double>(element) == value_of<double>(wanted_);
    }
    return same_bytes(canonical_(element), wanted_);
  }

 private:
  bool is_floating_;
  CanonicalItems canonical_;
  Item wanted_;
};

/// Distinct elements, NULL among them. The bytes of what it is given must outlive it.
class ItemSet {
 public:
  explicit ItemSet(const DataType& type) : canonical_(type) {}

  /// Returns whether the element is new.
  bool insert(Item element) { return members_.insert(key_of(element)).second; }
  bool contains(Item element) { return members_.contains(key_of(element)); }

 private:
  std::optional<Item> key_of(Item element) {
    return is_null(element) ? std::nullopt : std::optional(canonical_(element));
  }

  CanonicalItems canonical_;
  std::unordered_set<std::optional<Item>> members_;
};

/// Compares scalars that are not NULL.
std::partial_ordering compare(Storage storage, Item left, Item right) {
  return visit_storage(storage, [&]<typename T>(T /*tag*/) -> std::partial_ordering {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return left <=> right;
    } else {
      return value_of<T>(left) <=> value_of<T>(right);
    }
  });
}

/// A strict order, as sorting needs: NaN comes after every number.
bool sorts_before(Storage storage, Item left, Item right) {
  const std::partial_ordering order = compare(storage, left, right);
  return order == std::partial_ordering::unordered ? !std::isnan(value_of<double>(left))
                                                   : order < 0;
}

ExprPtr bind_cardinality(Call& call) {
  if (call.type(0).id == TypeId::kNull) return null_literal(kIntType);
  const bool is_map = call.type(0).id == TypeId::kMap;
  if (!is_map && call.type(0).id != TypeId::kArray) call.fail_types("it takes an ARRAY or a MAP");
  return call.result(kIntType, per_row_of_items([=](Args args, Items& items, Column& out) {
                       read_items(args[0], items);
                       put(out, int64_t{std::ssize(items)} / (is_map ? 2 : 1));
                     }));
}

ExprPtr bind_element(Call& call) {
  return call.result(element_type(call), per_row_of_items([](Args args, Items& items, Column& out) {
                       read_items(args[0], items);
                       if (items.size() > 1) {
                         throw ValueError(fmt::format("the ARRAY has {}, not one",
                                                      count_of(items.size(), "element")));
                       }
                       append_to_column(items.empty() ? Item() : items[0], out);
                     }));
}

/// ARRAY_CONTAINS and ARRAY_POSITION. As in Flink, only the first can find NULL.
ExprPtr bind_search(Call& call) {
  const bool gives_position = call.name == "ARRAY_POSITION";
  const auto search = [=, matches = Matcher(unify_with_first_child(call))](
                          Args args, Items& /*scratch*/, Column& out) mutable {
    matches.look_for(args[1]);
    ItemReader elements(args[0]);
    int64_t found = 0;
    for (int64_t position = 1; found == 0 && !elements.at_end(); ++position) {
      if (matches(elements.next())) found = position;
    }
    gives_position ? put(out, found) : put(out, found > 0);
  };
  return gives_position ? call.result(kIntType, per_row_of_items(search))
                        : call.result(kBooleanType, per_row_of_items(search, kFirstOperand));
}

ExprPtr bind_remove(Call& call) {
  if (is_exact(element_type(call)) && call.type(1).is_floating()) {
    call.fail_types("the elements that stay would lose digits; use CAST");
  }
  const auto remove = [matches = Matcher(unify_with_first_child(call))](Args args, Items& items,
                                                                        Column& out) mutable {
    matches.look_for(args[1]);
    read_items(args[0], items);
    std::erase_if(items, std::ref(matches));
    put_nested(out, items);
  };
  return call.result(call.type(0), per_row_of_items(remove, kFirstOperand));
}

/// ARRAY_APPEND and ARRAY_PREPEND.
ExprPtr bind_extend(Call& call) {
  unify_with_first_child(call);
  const auto extend = [at_end = call.name == "ARRAY_APPEND"](Args args, Items& items, Column& out) {
    read_items(args[0], items);
    items.insert(at_end ? items.end() : items.begin(), args[1]);
    put_nested(out, items);
  };
  return call.result(call.type(0), per_row_of_items(extend, kFirstOperand));
}

ExprPtr bind_reverse(Call& call) {
  return call.result(call.type(0), per_row_of_items([](Args args, Items& items, Column& out) {
                       read_items(args[0], items);
                       std::ranges::reverse(items);
                       put_nested(out, items);
                     }));
}

/// Both ends are included. A negative position counts from the end, and 0 is the same as 1.
ExprPtr bind_slice(Call& call) {
  call.default_to(2, integer_literal(DataType::kMaxLength));
  return call.result(
      call.type(0), per_row_of_items([](Args args, Items& items, Column& out) {
        read_items(args[0], items);
        const int64_t size = std::ssize(items);
        const auto position = [&](Item given) {
          const auto value = value_of<int64_t>(given);
          const int64_t from_start = value < 0 ? value + size + 1 : value;
          return from_start == 0 ? 1 : from_start;
        };
        const int64_t first = std::max<int64_t>(position(args[1]), 1);
        const int64_t last = std::min(position(args[2]), size);
        put_nested(out, first > last ? Args() : Args(items).subspan(first - 1, last - first + 1));
      }));
}

/// ARRAY_SORT(array [, ascending [, nulls first]]). NULL is the smallest, unless told otherwise.
ExprPtr bind_sort(Call& call) {
  require_order(call, element_type(call));
  const auto sort = [storage = element_type(call).storage()](Args args, Items& items, Column& out) {
    const bool ascends = args.size() < 2 || value_of<bool>(args[1]);
    const bool nulls_first = args.size() < 3 ? ascends : value_of<bool>(args[2]);
    read_items(args[0], items);
    std::ranges::stable_sort(items, [&](Item left, Item right) {
      if (is_null(left) || is_null(right)) {
        return is_null(left) != is_null(right) && is_null(left) == nulls_first;
      }
      return ascends ? sorts_before(storage, left, right) : sorts_before(storage, right, left);
    });
    put_nested(out, items);
  };
  return call.result(call.type(0), per_row_of_items(sort));
}

/// ARRAY_MAX and ARRAY_MIN, which pass over NULLs.
ExprPtr bind_extreme(Call& call) {
  require_order(call, element_type(call));
  const std::partial_ordering better =
      call.name == "ARRAY_MAX" ? std::partial_ordering::greater : std::partial_ordering::less;
  const auto find = [=, storage = element_type(call).storage()](Args args, Items& /*scratch*/,
                                                                Column& out) {
    Item best;
    for (ItemReader elements(args[0]); !elements.at_end();) {
      const Item element = elements.next();
      if (is_null(element)) continue;
      if (is_null(best) || compare(storage, element, best) == better) best = element;
    }
    append_to_column(best, out);
  };
  return call.result(element_type(call), per_row_of_items(find));
}

/// ARRAY_CONCAT and MAP_UNION.
ExprPtr bind_concat(Call& call) {
  const DataType type = call.unify();
  return call.result(type, per_row_of_items([type](Args args, Items& items, Column& out) {
                       for (const Item nested : args) read_items(nested, items);
                       if (type.id == TypeId::kMap) merge_repeated_keys(type.child(0), items);
                       put_nested(out, items);
                     }));
}

/// ARRAY_DISTINCT, and ARRAY_UNION, which is that of two arrays together.
ExprPtr bind_distinct(Call& call) {
  const DataType type = call.unify();
  return call.result(type, per_row_of_items([type](Args args, Items& items, Column& out) {
                       ItemSet seen(type.child(0));
                       for (const Item array : args) {
                         for (ItemReader elements(array); !elements.at_end();) {
                           const Item element = elements.next();
                           if (seen.insert(element)) items.push_back(element);
                         }
                       }
                       put_nested(out, items);
                     }));
}

/// ARRAY_INTERSECT and ARRAY_EXCEPT: the distinct elements of the first array that the second has,
/// or lacks.
ExprPtr bind_compare_sets(Call& call) {
  const DataType type = call.unify();
  const auto select = [type, keeps_shared = call.name == "ARRAY_INTERSECT"](Args args, Items& items,
                                                                            Column& out) {
    ItemSet others(type.child(0));
    for (ItemReader elements(args[1]); !elements.at_end();) others.insert(elements.next());
    ItemSet seen(type.child(0));
    for (ItemReader elements(args[0]); !elements.at_end();) {
      const Item element = elements.next();
      if (others.contains(element) == keeps_shared && seen.insert(element))
        items.push_back(element);
    }
    put_nested(out, items);
  };
  return call.result(type, per_row_of_items(select));
}

/// ARRAY_JOIN(array, separator [, text for NULL]). Without that text, NULLs are left out.
ExprPtr bind_join(Call& call) {
  if (!element_type(call).is_text() && element_type(call).id != TypeId::kNull) {
    call.fail_types("CAST the array to ARRAY<STRING>");
  }
  return call.result(DataType::string(),
                     per_row_of_items([](Args args, Items& /*scratch*/, Column& out) {
                       ByteBuffer& text = out.unfinished_bytes();
                       const std::size_t start = text.size();
                       std::string_view separator;
                       for (ItemReader elements(args[0]); !elements.at_end();) {
                         const Item element = elements.next();
                         if (is_null(element) && args.size() < 3) continue;
                         text.append(std::exchange(separator, args[1]));
                         text.append(is_null(element) ? args[2] : element);
                         check_value_size(text.size() - start);
                       }
                       out.finish_bytes();
                     }));
}

/// MAP_KEYS and MAP_VALUES.
ExprPtr bind_map_side(Call& call) {
  const std::size_t side = call.name == "MAP_KEYS" ? 0 : 1;
  return call.result(DataType::array(call.type(0).child(side)),
                     per_row_of_items([side](Args args, Items& items, Column& out) {
                       for (ItemReader entries(args[0]); !entries.at_end();) {
                         const std::array entry = {entries.next(), entries.next()};
                         items.push_back(entry[side]);
                       }
                       put_nested(out, items);
                     }));
}

/// The bytes of a key and its value are those of a ROW of the two.
ExprPtr bind_map_entries(Call& call) {
  return call.result(DataType::array(DataType::row(*call.type(0).children)),
                     per_row_of_items([](Args args, Items& items, Column& out) {
                       for (ItemReader entries(args[0]); !entries.at_end();) {
                         const std::string_view rest = entries.rest();
                         entries.next();
                         entries.next();
                         items.push_back(rest.substr(0, rest.size() - entries.rest().size()));
                       }
                       put_nested(out, items);
                     }));
}

ExprPtr bind_map_from_arrays(Call& call) {
  const DataType key_type = element_type(call);
  const auto pair_up = [key_type](Args args, Items& entries, Column& out) {
    ItemReader keys(args[0]);
    ItemReader values(args[1]);
    while (!keys.at_end() && !values.at_end()) {
      entries.push_back(keys.next());
      entries.push_back(values.next());
    }
    if (!keys.at_end() || !values.at_end()) throw ValueError("the two ARRAYs differ in length");
    merge_repeated_keys(key_type, entries);
    put_nested(out, entries);
  };
  return call.result(DataType::map(key_type, call.type(1).child(0)), per_row_of_items(pair_up));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"CARDINALITY", "ANY", bind_cardinality},
    {"ELEMENT", "ARRAY", bind_element},
    {"ARRAY_CONTAINS", "ARRAY, ANY", bind_search},
    {"ARRAY_POSITION", "ARRAY, ANY", bind_search},
    {"ARRAY_REMOVE", "ARRAY, ANY", bind_remove},
    {"ARRAY_APPEND", "ARRAY, ANY", bind_extend},
    {"ARRAY_PREPEND", "ARRAY, ANY", bind_extend},
    {"ARRAY_REVERSE", "ARRAY", bind_reverse},
    {"ARRAY_SLICE", "ARRAY, INTEGER, INTEGER?", bind_slice},
    {"ARRAY_SORT", "ARRAY, BOOLEAN?, BOOLEAN?", bind_sort},
    {"ARRAY_MAX", "ARRAY", bind_extreme},
    {"ARRAY_MIN", "ARRAY", bind_extreme},
    {"ARRAY_CONCAT", "ARRAY...", bind_concat},
    {"ARRAY_DISTINCT", "ARRAY", bind_distinct},
    {"ARRAY_UNION", "ARRAY, ARRAY", bind_distinct},
    {"ARRAY_INTERSECT", "ARRAY, ARRAY", bind_compare_sets},
    {"ARRAY_EXCEPT", "ARRAY, ARRAY", bind_compare_sets},
    {"ARRAY_JOIN", "ARRAY, STRING, STRING?", bind_join},
    {"MAP_KEYS", "MAP", bind_map_side},
    {"MAP_VALUES", "MAP", bind_map_side},
    {"MAP_ENTRIES", "MAP", bind_map_entries},
    {"MAP_FROM_ARRAYS", "ARRAY, ARRAY", bind_map_from_arrays},
    {"MAP_UNION", "MAP...", bind_concat},
});

}  // namespace

std::span<const Function> collection_functions() { return kFunctions; }

}  // namespace weir::sql
