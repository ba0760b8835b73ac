#include "sql/expr/call.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "sql/expr/cast.h"
#include "sql/expr/flink_functions.h"
#include "sql/expr/type_rules.h"

namespace weir::sql {
namespace {

struct Entry {
  Function function;
  std::vector<std::string> parameters;
};

const std::map<std::string_view, Entry>& library() {
  static const auto entries = [] {
    std::map<std::string_view, Entry> all;
    for (const std::span<const Function> family :
         {arithmetic_operators(), collection_functions(), comparison_operators(),
          conditional_functions(), encoding_functions(), json_functions(), like_operator(),
          math_functions(), nested_operators(), regex_functions(), search_functions(),
          string_functions(), time_functions(), time_text_functions(), url_functions()}) {
      for (const Function& function : family) {
        all[function.name] = {function, split_list(function.parameters, ',')};
      }
    }
    return all;
  }();
  return entries;
}

/// The type that the argument takes as this parameter; nothing if it does not fit.
std::optional<DataType> fit(std::string_view parameter, const Expr& arg) {
  const DataType& type = arg.type;
  const auto accept = [&](bool fits, DataType for_null) -> std::optional<DataType> {
    if (type.id == TypeId::kNull) return for_null;
    return fits ? std::optional(type) : std::nullopt;
  };
  const bool is_symbol = arg.kind == Expr::Kind::kSymbol;
  if (parameter.starts_with("KEYWORD")) return is_symbol ? std::optional(type) : std::nullopt;
  if (parameter.starts_with("STRING")) {
    return accept(type.is_text() || (type.is_binary() && parameter.contains("BYTES")),
                  DataType::string());
  }
  if (parameter.starts_with("BOOLEAN")) return accept(type == kBooleanType, kBooleanType);
  if (parameter.starts_with("INTEGER")) return accept(type.is_integer(), kIntType);
  if (parameter.starts_with("NUMERIC")) return accept(type.is_numeric(), kIntType);
  if (parameter.starts_with("DOUBLE")) {
    return accept(type.is_numeric(), kDoubleType) ? std::optional(kDoubleType) : std::nullopt;
  }
  if (parameter.starts_with("DATETIME")) {
    return accept(is_time_point(type), {.id = TypeId::kTimestamp, .precision = 3});
  }
  if (parameter.starts_with("ARRAY")) return accept(type.id == TypeId::kArray, DataType::array({}));
  if (parameter.starts_with("MAP")) return accept(type.id == TypeId::kMap, DataType::map({}, {}));
  return type;
}

void fit_arguments(const Entry& entry, Call& call) {
  const std::vector<std::string>& parameters = entry.parameters;
  const auto fail = [&] {
    call.fail_types(fmt::format("it takes ({})", entry.function.parameters));
  };
  const bool repeats = !parameters.empty() && parameters.back().ends_with("...");
  if (call.size() > parameters.size() && !repeats) fail();
  if (call.size() < parameters.size() && !parameters[call.size()].contains('?')) fail();
  std::vector<DataType> types;
  for (std::size_t i = 0; i < call.size(); ++i) {
    const std::optional<DataType> type =
        fit(parameters[std::min(i, parameters.size() - 1)], *call.args[i]);
    if (!type) fail();
    types.push_back(*type);
  }
  for (std::size_t i = 0; i < call.size(); ++i) call.coerce(i, types[i]);
}

/// The length of a string literal would only distract.
std::string type_name(const Expr& expr) {
  if (expr.kind == Expr::Kind::kSymbol) return expr.name;
  return expr.is_literal() && expr.type.is_text() ? "STRING" : expr.type.to_string();
}

}  // namespace

void Call::coerce(std::size_t arg, const DataType& to) {
  args[arg] = sql::coerce(args[arg], to, session);
}

DataType Call::common_type_of(std::span<const ExprPtr> values) const {
  DataType common;
  const Expr* previous = nullptr;
  for (const ExprPtr& value : values) {
    const std::optional<DataType> wider = common_type(common, value->type);
    if (!wider) {
      throw ExpressionError(fmt::format("{} cannot mix {} and {}; use CAST", name,
                                        type_name(*previous), type_name(*value)));
    }
    common = *wider;
    if (value->type.id != TypeId::kNull) previous = value.get();
  }
  return common;
}

DataType Call::unify() {
  const DataType common = common_type_of(args);
  for (std::size_t i = 0; i < size(); ++i) coerce(i, common);
  return common;
}

void Call::default_to(std::size_t arg, ExprPtr value) {
  if (size() == arg) args.push_back(std::move(value));
}

std::string Call::constant_text(std::size_t arg, std::string_view what) const {
  const Expr& expr = *args[arg];
  if (!expr.literal || !expr.type.is_text() || expr.is_null_literal()) {
    throw ExpressionError(fmt::format("{} of {} must be a constant string", what, name));
  }
  return std::string(expr.value<std::string_view>());
}

ExprPtr Call::result(const DataType& result_type, Kernel kernel) const {
  return finish({.kind = Expr::Kind::kCall,
                 .type = result_type,
                 .name = name,
                 .args = args,
                 .kernel = std::move(kernel),
                 .uses_time_zone = uses_time_zone});
}

ExprPtr Call::volatile_result(const DataType& result_type, Kernel kernel) const {
  return finish({.kind = Expr::Kind::kCall,
                 .type = result_type,
                 .name = name,
                 .args = args,
                 .kernel = std::move(kernel),
                 .is_volatile = true});
}

ExprPtr Call::apply(std::string function, Exprs arguments) const {
  return apply_function(std::move(function), std::move(arguments), session);
}

void Call::fail_types(std::string_view hint) const {
  constexpr std::size_t kMostShown = 8;
  std::vector<std::string> types;
  for (std::size_t i = 0; i < std::min(size(), kMostShown); ++i) {
    types.push_back(type_name(*args[i]));
  }
  if (size() > kMostShown) types.emplace_back("...");
  throw ExpressionError(fmt::format("cannot apply {} to ({}){}{}", name, fmt::join(types, ", "),
                                    hint.empty() ? "" : "; ", hint));
}

void check_function_exists(std::string_view name) {
  if (library().contains(name)) return;
  if (const std::optional<std::string_view> kind = flink_function_kind(name)) {
    throw ExpressionError(fmt::format("the {} {} is not supported yet", *kind, name));
  }
  if (name == "LENGTH" || name == "LEN") {
    throw ExpressionError("unknown function " + quote(name) + "; did you mean 'CHAR_LENGTH'?");
  }
  std::vector<std::string> known;
  for (const auto& entry : library()) known.emplace_back(entry.first);
  throw ExpressionError("unknown function " + quote(name) + did_you_mean(name, known));
}

ExprPtr apply_function(std::string name, Exprs args, const Session& session) {
  check_function_exists(name);
  const Entry& entry = library().at(name);
  Call call{.name = std::move(name), .args = std::move(args), .session = session};
  fit_arguments(entry, call);
  try {
    return entry.function.bind(call);
  } catch (const ValueError& error) {
    // A constant argument, such as a pattern, was prepared in advance and is wrong.
    const bool is_secret = std::ranges::any_of(call.args, &Expr::is_secret);
    throw ExpressionError(is_secret ? "an argument here is not valid" : error.what());
  }
}

}  // namespace weir::sql
