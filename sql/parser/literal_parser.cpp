#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/text.h"
#include "sql/parser/grammar.h"

namespace weir::sql {
namespace {

using Kind = ast::Expr::Kind;

constexpr auto kTimeUnits = std::to_array<std::string_view>(
    {"MILLENNIUM", "CENTURY", "DECADE", "YEAR", "ISOYEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOW",
     "ISODOW", "DOY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND", "NANOSECOND",
     "EPOCH"});

ast::Expr literal_of(Kind kind, Offset offset, const Token& token) {
  return {.kind = kind, .is_secret = token.is_secret, .offset = offset, .text = token.text};
}

/// Strings on consecutive lines are one string.
ast::Expr parse_string(TokenStream& tokens) {
  const Token* token = &tokens.next();
  ast::Expr literal = literal_of(Kind::kString, token->offset, *token);
  while (tokens.at(Token::Kind::kString) &&
         tokens.text().substr(token->end, tokens.offset() - token->end).contains('\n')) {
    token = &tokens.next();
    literal.text += token->text;
    literal.is_secret |= token->is_secret;
  }
  return literal;
}

/// A unit's precision, as in DAY(3), only bounds the literal that it describes.
ast::Expr parse_interval_unit(TokenStream& tokens) {
  ast::Expr unit = parse_time_unit(tokens);
  if (tokens.accept("(")) {
    do {
      if (!tokens.at(Token::Kind::kNumber)) tokens.fail_expecting("a number");
      tokens.next();
    } while (tokens.accept(","));
    tokens.expect(")");
  }
  return unit;
}

/// In FLOOR(t + INTERVAL '8' HOUR TO DAY), the TO is not the interval's.
bool at_smaller_unit(const TokenStream& tokens, std::string_view unit) {
  const auto at = [&](const std::string& name) {
    return tokens.at(name, 1) || tokens.at(name + "S", 1);
  };
  if (unit == "YEAR") return at("MONTH");
  if (unit == "DAY") return at("HOUR") || at("MINUTE") || at("SECOND");
  return (unit == "HOUR" && at("MINUTE")) || ((unit == "HOUR" || unit == "MINUTE") && at("SECOND"));
}

ast::Expr parse_interval(TokenStream& tokens) {
  const Offset offset = tokens.next().offset;
  const bool is_negated = tokens.accept("-");
  if (!is_negated) tokens.accept("+");
  ast::Expr literal =
      literal_of(Kind::kInterval, offset,
                 tokens.at(Token::Kind::kNumber) ? tokens.next() : tokens.string("an amount"));
  literal.args.push_back(parse_interval_unit(tokens));
  const bool is_range = at_smaller_unit(tokens, literal.args[0].text) && tokens.accept("TO");
  literal.args.push_back(is_range ? parse_interval_unit(tokens) : literal.args[0]);
  if (is_negated) return call_node("-", offset, list_of(std::move(literal)));
  return literal;
}

std::optional<ast::Expr> parse_temporal(TokenStream& tokens) {
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, TypeId>>(
      {{"DATE", TypeId::kDate}, {"TIME", TypeId::kTime}, {"TIMESTAMP", TypeId::kTimestamp}});
  tokens.refuse({"TIMESTAMP WITH LOCAL TIME ZONE"});
  if (tokens.peek(1).kind != Token::Kind::kString) return std::nullopt;
  for (const auto& [keyword, id] : kKinds) {
    if (!tokens.at(keyword)) continue;
    const Offset offset = tokens.next().offset;
    ast::Expr literal = literal_of(Kind::kTemporal, offset, tokens.next());
    literal.type.id = id;
    return literal;
  }
  return std::nullopt;
}

}  // namespace

ast::Expr parse_time_unit(TokenStream& tokens) {
  std::string word = tokens.at(Token::Kind::kWord) ? to_upper(tokens.peek().text) : "";
  if (word.starts_with("SQL_TSI_")) word.erase(0, std::string_view("SQL_TSI_").size());
  if (word.ends_with('S')) word.pop_back();
  if (!std::ranges::contains(kTimeUnits, word)) {
    tokens.fail_expecting("a time unit such as DAY or SECOND",
                          {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND"});
  }
  return {.kind = Kind::kSymbol, .offset = tokens.next().offset, .text = std::move(word)};
}

std::optional<ast::Expr> parse_literal(TokenStream& tokens) {
  const Offset offset = tokens.offset();
  if (tokens.at(Token::Kind::kString)) return parse_string(tokens);
  if (tokens.at(Token::Kind::kNumber)) return literal_of(Kind::kNumber, offset, tokens.next());
  if (tokens.at(Token::Kind::kBytes)) return literal_of(Kind::kBytes, offset, tokens.next());
  if (tokens.at("-") && tokens.peek(1).kind == Token::Kind::kNumber) {
    tokens.next();
    return ast::Expr{.kind = Kind::kNumber, .offset = offset, .text = "-" + tokens.next().text};
  }
  if (tokens.accept("NULL")) return ast::Expr{.kind = Kind::kNull, .offset = offset};
  if (tokens.at_any({"TRUE", "FALSE"})) {
    return ast::Expr{
        .kind = Kind::kBoolean, .offset = offset, .text = to_upper(tokens.next().text)};
  }
  if (tokens.at("INTERVAL")) return parse_interval(tokens);
  return parse_temporal(tokens);
}

}  // namespace weir::sql
