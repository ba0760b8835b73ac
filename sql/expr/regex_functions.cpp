#include <array>
#include <optional>
#include <string>

#include "sql/expr/call.h"
#include "sql/expr/item_kernel.h"
#include "sql/expr/prepared.h"
#include "sql/expr/regex.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/utf8.h"

namespace weir::sql {
namespace {

using std::int64_t;
using std::optional;
using std::string_view;
using Pattern = Prepared<Regex>;

constexpr DataType kString = DataType::string();

ExprPtr bind_regexp(Call& call) {
  return call.result(kBooleanType, per_row([regex = Pattern(*call.args[1])](
                                               string_view text, string_view pattern) mutable {
                       return regex(pattern).find(text).has_value();
                     }));
}

ExprPtr bind_extract(Call& call) {
  call.default_to(2, integer_literal(0));
  return call.result(kString,
                     per_row([regex = Pattern(*call.args[1])](string_view text, string_view pattern,
                                                              int64_t group) mutable {
                       const optional<Regex::Match> match =
                           regex(pattern).find(text, 0, static_cast<std::size_t>(group));
                       return match ? match->group : std::nullopt;
                     }));
}

/// NULL if the pattern has no such group.
ExprPtr bind_extract_all(Call& call) {
  call.default_to(2, integer_literal(1));
  const auto extract = [prepared = Pattern(*call.args[1])](std::span<const Item> args, Items& found,
                                                           Column& out) mutable {
    const Regex& regex = prepared(args[1]);
    const auto group = static_cast<std::size_t>(value_of<int64_t>(args[2]));
    if (group > regex.group_count()) return out.append_null();
    for (auto match = regex.find(args[0], 0, group); match;
         match = regex.find_next(args[0], *match, group)) {
      found.push_back(match->group.value_or(Item()));
    }
    put_nested(out, found);
  };
  return call.result(DataType::array(kString), per_row_of_items(extract));
}

/// As in Flink, the replacement is plain text: `$1` is not a group.
ExprPtr bind_replace(Call& call) {
  return call.result(
      kString, per_row([prepared = Pattern(*call.args[1])](ByteBuffer& out, string_view text,
                                                           string_view pattern,
                                                           string_view replacement) mutable {
        const Regex& regex = prepared(pattern);
        const std::size_t start = out.size();
        std::size_t copied = 0;
        for (auto match = regex.find(text); match; match = regex.find_next(text, *match)) {
          out.append(text.substr(copied, match->begin - copied));
          out.append(replacement);
          check_value_size(out.size() - start);
          copied = match->end;
        }
        out.append(text.substr(copied));
      }));
}

ExprPtr bind_count(Call& call) {
  return call.result(
      kIntType,
      per_row([prepared = Pattern(*call.args[1])](string_view text, string_view pattern) mutable {
        const Regex& regex = prepared(pattern);
        int64_t count = 0;
        for (auto match = regex.find(text); match; match = regex.find_next(text, *match)) ++count;
        return count;
      }));
}

ExprPtr bind_instr(Call& call) {
  return call.result(kIntType, per_row([regex = Pattern(*call.args[1])](
                                           string_view text, string_view pattern) mutable {
                       const optional<Regex::Match> match = regex(pattern).find(text);
                       return match ? count_characters(text.substr(0, match->begin)) + 1 : 0;
                     }));
}

/// Appends keys and values in turn. As with Java's split(), empty pairs at the end are dropped.
void read_pairs(string_view text, const Regex& between_pairs, const Regex& within_pair,
                Items& entries) {
  std::size_t start = 0;
  std::size_t kept = 0;
  for (auto gap = between_pairs.find(text);; gap = between_pairs.find_next(text, *gap)) {
    const string_view pair = text.substr(start, gap ? gap->begin - start : string_view::npos);
    const optional<Regex::Match> sign = within_pair.find(pair);
    entries.push_back(pair.substr(0, sign ? sign->begin : pair.size()));
    entries.push_back(sign ? pair.substr(sign->end) : Item());
    if (!pair.empty()) kept = entries.size();
    if (!gap) break;
    start = gap->end;
  }
  entries.resize(kept);
}

/// STR_TO_MAP(text [, between pairs, within a pair]), and the same with [key] after it.
ExprPtr bind_map(Call& call) {
  const bool has_key = call.name.ends_with("[]");
  const std::size_t separators = call.size() - (has_key ? 2 : 1);
  if (separators == 1) throw ExpressionError("STR_TO_MAP takes both separators or neither");
  if (separators == 0) {
    call.args.insert(call.args.begin() + 1, {text_literal(","), text_literal("=")});
  }
  const auto read = [has_key, outer = Pattern(*call.args[1]), inner = Pattern(*call.args[2])](
                        std::span<const Item> args, Items& entries, Column& out) mutable {
    read_pairs(args[0], outer(args[1]), inner(args[2]), entries);
    if (!has_key) {
      merge_repeated_keys(kString, entries);
      return put_nested(out, entries);
    }
    Item value;
    for (std::size_t i = 0; i < entries.size(); i += 2) {
      if (entries[i] == args[3]) value = entries[i + 1];
    }
    out.append_nullable_bytes(value);
  };
  return call.result(has_key ? kString : DataType::map(kString, kString), per_row_of_items(read));
}

std::string similar_to_regex(string_view pattern, string_view escape) {
  std::string regex = "(?s)\\A(?:";
  bool in_class = false;
  for (; !pattern.empty(); pattern = skip_characters(pattern, 1)) {
    const bool is_escaped = first_characters(pattern, 1) == escape;
    if (is_escaped) pattern = skip_characters(pattern, 1);
    if (pattern.empty()) throw ValueError("the pattern ends with its escape");
    const char c = pattern[0];
    if (is_escaped || c == '\\' || (!in_class && string_view("$^").contains(c))) {
      regex.append("\\Q").append(first_characters(pattern, 1)).append("\\E");
    } else if (!in_class && (c == '%' || c == '_')) {
      regex += c == '%' ? ".*" : ".";
    } else {
      in_class = c == '[' || (in_class && c != ']');
      regex += first_characters(pattern, 1);
    }
  }
  return regex + ")\\z";
}

ExprPtr bind_similar(Call& call) {
  const std::string escape = call.size() == 3 ? call.constant_text(2, "the ESCAPE") : "";
  const Regex regex(similar_to_regex(call.constant_text(1, "the pattern"), escape));
  return call.result(kBooleanType,
                     per_row([regex](string_view text) { return regex.find(text).has_value(); }));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"REGEXP", "STRING, STRING", bind_regexp},
    {"REGEXP_EXTRACT", "STRING, STRING, INTEGER?", bind_extract},
    {"REGEXP_EXTRACT_ALL", "STRING, STRING, INTEGER?", bind_extract_all},
    {"REGEXP_SUBSTR", "STRING, STRING", bind_extract},
    {"REGEXP_REPLACE", "STRING, STRING, STRING", bind_replace},
    {"REGEXP_COUNT", "STRING, STRING", bind_count},
    {"REGEXP_INSTR", "STRING, STRING", bind_instr},
    {"STR_TO_MAP", "STRING, STRING?, STRING?", bind_map},
    {"STR_TO_MAP[]", "STRING, STRING, STRING?, STRING?", bind_map},
    {"SIMILAR TO", "STRING, STRING, STRING?", bind_similar},
});

}  // namespace

std::span<const Function> regex_functions() { return kFunctions; }

}  // namespace weir::sql
