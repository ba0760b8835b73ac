#include "sql/expr/printer.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "runtime/data/items.h"
#include "runtime/data/number_text.h"
#include "runtime/data/temporal.h"
#include "sql/expr/type_rules.h"
#include "sql/expr/value_text.h"
#include "sql/parser/lexer.h"
#include "sql/parser/secrets.h"

namespace weir::sql {
namespace {

using Kind = Expr::Kind;

std::string enclose(std::string_view text, char mark) {
  std::string result(1, mark);
  for (const char c : text) result.append(c == mark ? 2 : 1, c);
  return result + mark;
}

std::string literal_text(const Expr& expr);

std::string nested_literal_text(const DataType& type, std::string_view value) {
  const bool is_row = type.id == TypeId::kRow;
  std::string text = type.id == TypeId::kMap ? "MAP[" : "ARRAY[";
  if (is_row) text = "ROW(";
  ItemReader items(value);
  for (std::size_t i = 0; !items.at_end(); ++i) {
    const DataType& child = type.child(child_at(type, i));
    Column item(child.storage());
    append_to_column(items.next(), item);
    if (i > 0) text += ", ";
    text += literal_text({.type = child, .literal = share(std::move(item))});
  }
  return text + (is_row ? ')' : ']');
}

std::string literal_text(const Expr& expr) {
  const DataType& type = expr.type;
  if (expr.is_secret) return std::string(kMask);
  if (expr.is_null_literal()) return "NULL";
  if (type.is_nested()) return nested_literal_text(type, expr.value<std::string_view>());
  if (type.is_binary()) {
    std::string hex;
    for (const char byte : expr.value<std::string_view>()) {
      hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    }
    return "x" + enclose(hex, '\'');
  }
  ByteBuffer text;
  // Adding an interval can leave more digits than the type declares.
  write_value(text, {.id = type.id, .precision = kMaxFractionDigits, .scale = type.scale},
              *expr.literal, 0);
  if (type.is_text()) return enclose(text.view(), '\'');
  if (type.id == TypeId::kBoolean || type.is_integer() || type.id == TypeId::kDecimal) {
    return std::string(text.view());
  }
  return fmt::format("{} '{}'", type.to_string(), text.view());
}

/// Whether `text`, read as SQL, is a number of this literal's type.
bool spells_its_type(const Expr& number, std::string_view text) {
  if (number.type.is_integer())
    return number.type == integer_literal(number.value<std::int64_t>())->type;
  return number.type.scale > 0 &&
         number.type.precision == std::ranges::count_if(text, is_ascii_digit);
}

/// The type of such an operand decides where the result overflows or is rounded.
bool is_arithmetic(const Expr& expr) {
  return expr.name == "MOD" ||
         (expr.name.size() == 1 && std::string_view("+-*/%").contains(expr.name));
}

bool is_infix(const Expr& expr) {
  static constexpr auto kOperators = std::to_array<std::string_view>(
      {"+", "-", "*", "/", "%", "||", "=", "<>", "<", "<=", ">", ">=", "AND", "OR", "LIKE"});
  return std::ranges::contains(kOperators, expr.name) || expr.name.ends_with("DISTINCT FROM");
}

bool needs_parentheses(const Expr& expr) {
  return !expr.args.empty() && (is_infix(expr) || expr.name == "IN" || expr.name == "NOT" ||
                                expr.name.starts_with("IS "));
}

class Printer {
 public:
  explicit Printer(std::size_t limit) : limit_(limit) {}

  void print(const Expr& expr) {
    if (text_.size() > limit_) return;
    if (expr.kind == Kind::kColumn) {
      text_ += to_sql_name(expr.name);
    } else if (expr.kind == Kind::kLiteral) {
      text_ += literal_text(expr);
    } else if (expr.kind == Kind::kSymbol) {
      text_ += expr.name;
    } else if (expr.kind == Kind::kCase) {
      print_case(expr.args);
    } else {
      print_call(expr);
    }
  }

  std::string take() {
    if (text_.size() > limit_) text_.replace(limit_, std::string::npos, "...");
    return std::move(text_);
  }

 private:
  void print_operand(const Expr& expr) {
    const bool encloses = needs_parentheses(expr);
    if (encloses) text_ += '(';
    print(expr);
    if (encloses) text_ += ')';
  }

  void print_number(const Expr& expr) {
    if (!expr.is_literal() || expr.is_null_literal() || expr.is_secret || !is_exact(expr.type)) {
      print_operand(expr);
      return;
    }
    const std::string text = literal_text(expr);
    text_ += spells_its_type(expr, text)
                 ? text
                 : fmt::format("CAST({} AS {})", text, expr.type.to_string());
  }

  void print_list(std::span<const ExprPtr> args, char opener = '(', char closer = ')') {
    text_ += opener;
    for (const ExprPtr& arg : args) {
      if (&arg != args.data()) text_ += ", ";
      print(*arg);
    }
    text_ += closer;
  }

  void print_case(const Exprs& args) {
    text_ += "CASE";
    for (std::size_t i = 0; i < args.size(); ++i) {
      const char* keyword = i % 2 == 0 ? " WHEN " : " THEN ";
      text_ += i + 1 == args.size() ? " ELSE " : keyword;
      print(*args[i]);
    }
    text_ += " END";
  }

  void print_call(const Expr& expr) {
    const Exprs& args = expr.args;
    if (expr.name.ends_with("CAST")) {
      text_.append(expr.name).append("(");
      print(*args[0]);
      text_.append(" AS ").append(expr.type.to_string()).append(")");
    } else if (args.size() == 2 && is_arithmetic(expr)) {
      const bool is_function = expr.name == "MOD";
      if (is_function) text_ += "MOD(";
      print_number(*args[0]);
      text_ += is_function ? ", " : " " + expr.name + " ";
      print_number(*args[1]);
      if (is_function) text_ += ')';
    } else if (args.size() > 1 && is_infix(expr)) {
      for (std::size_t i = 0; i < args.size(); ++i) {
        if (i > 0) text_.append(" ").append(expr.name == "LIKE" && i == 2 ? "ESCAPE" : expr.name);
        if (i > 0) text_ += ' ';
        print_operand(*args[i]);
      }
    } else if (expr.name == "IN" || expr.name.starts_with("IS ")) {
      print_operand(*args[0]);
      text_.append(" ").append(expr.name);
      if (args.size() > 1) text_ += ' ';
      if (args.size() > 1) print_list(std::span(args).subspan(1));
    } else if (expr.name == ".") {
      print_operand(*args[0]);
      text_.append(".").append(to_sql_name(args[1]->name));
    } else if (expr.name == "[]") {
      print_operand(*args[0]);
      print_list(std::span(args).subspan(1), '[', ']');
    } else if (expr.name == "ARRAY" || expr.name == "MAP") {
      text_ += expr.name;
      print_list(args, '[', ']');
    } else {
      text_ += expr.name;
      print_list(args);
    }
  }

  std::size_t limit_;
  std::string text_;
};

}  // namespace

std::string to_sql(const Expr& expr, std::size_t limit) {
  Printer printer(limit);
  printer.print(expr);
  return printer.take();
}

std::string to_sql_name(std::string_view name) {
  return is_plain_name(name) ? std::string(name) : enclose(name, '`');
}

}  // namespace weir::sql
