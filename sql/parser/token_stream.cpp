#include "sql/parser/token_stream.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"
#include "sql/parser/limits.h"
#include "sql/parser/secrets.h"

namespace weir::sql {
namespace {

using Kind = Token::Kind;

/// Only the words that would make a statement ambiguous. Flink reserves these and many more.
constexpr auto kReserved = std::to_array<std::string_view>({
    "ALL",         "AND",     "AS",       "BETWEEN", "BY",        "CASE",     "CAST",
    "CREATE",      "CROSS",   "DISTINCT", "ELSE",    "END",       "ESCAPE",   "EXCEPT",
    "EXISTS",      "FALSE",   "FETCH",    "FOR",     "FROM",      "FULL",     "GROUP",
    "HAVING",      "IN",      "INNER",    "INSERT",  "INTERSECT", "INTERVAL", "INTO",
    "IS",          "JOIN",    "LATERAL",  "LEFT",    "LIKE",      "LIMIT",    "MATCH_RECOGNIZE",
    "NATURAL",     "NOT",     "NULL",     "ON",      "OR",        "ORDER",    "OUTER",
    "OVER",        "QUALIFY", "RIGHT",    "SELECT",  "SET",       "SIMILAR",  "TABLE",
    "TABLESAMPLE", "THEN",    "TRUE",     "UNION",   "USING",     "VALUES",   "WHEN",
    "WHERE",       "WINDOW",  "WITH",
});
static_assert(std::ranges::is_sorted(kReserved));

bool is_reserved(const Token& token) {
  return token.kind == Kind::kWord && std::ranges::binary_search(kReserved, to_upper(token.text));
}

}  // namespace

TokenStream::Nesting::Nesting(TokenStream& tokens) : tokens_(tokens) {
  if (tokens.nesting_ == kMaxNesting) {
    throw SqlError(tokens.offset(),
                   fmt::format("this is nested deeper than the limit of {} levels", kMaxNesting));
  }
  ++tokens.nesting_;
}

TokenStream::TokenStream(std::string_view text, const VariableLookup& variable)
    : text_(text), tokens_(tokenize(text, variable)) {}

const Token& TokenStream::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

std::size_t TokenStream::match(std::string_view phrase, std::size_t ahead) const {
  std::size_t count = 0;
  while (!phrase.empty()) {
    const std::string_view part = phrase.substr(0, phrase.find(' '));
    const Token& token = peek(ahead + count++);
    if (token.kind != Kind::kWord && token.kind != Kind::kSymbol) return 0;
    if (!equals_ignore_case(token.text, part)) return 0;
    phrase.remove_prefix(std::min(part.size() + 1, phrase.size()));
  }
  return count;
}

bool TokenStream::at(std::string_view phrase, std::size_t ahead) const {
  return match(phrase, ahead) > 0;
}

bool TokenStream::at_any(std::initializer_list<std::string_view> phrases) const {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return at(phrase); });
}

bool TokenStream::accept(std::string_view phrase) {
  const std::size_t count = match(phrase, 0);
  position_ += count;
  return count > 0;
}

void TokenStream::expect(std::string_view phrase) {
  if (accept(phrase)) return;
  if (phrase.size() == 1) fail_expecting(quote(phrase));
  fail_expecting(phrase, {phrase});
}

bool TokenStream::at_identifier(std::size_t ahead) const {
  const Token& token = peek(ahead);
  return token.kind == Kind::kQuotedName || (token.kind == Kind::kWord && !is_reserved(token));
}

ast::Identifier TokenStream::identifier(std::string_view what) {
  if (is_reserved(peek())) {
    throw SqlError(offset(), fmt::format("syntax error: expected {}, found the keyword {}; as a "
                                         "name it needs `backquotes`",
                                         what, to_upper(peek().text)));
  }
  if (!at_identifier()) fail_expecting(what);
  const Token& token = next();
  return {.text = token.text, .offset = token.offset};
}

ast::Name TokenStream::name(std::string_view what) {
  ast::Name parts = {identifier(what)};
  while (!at(". *") && accept(".")) parts.push_back(identifier(what));
  return parts;
}

std::vector<ast::Identifier> TokenStream::column_list() {
  std::vector<ast::Identifier> names;
  expect("(");
  do {
    names.push_back(identifier("a column name"));
  } while (accept(","));
  if (!accept(")")) fail_expecting("',' or ')'");
  return names;
}

const Token& TokenStream::string(std::string_view what) {
  if (!at(Kind::kString)) fail_expecting(fmt::format("{} in single quotes", what));
  return next();
}

std::optional<std::string> TokenStream::template_of(const Token& token) const {
  const std::string_view written = text_.substr(token.offset, token.end - token.offset);
  if (token.kind != Kind::kString || !written.contains("${")) return std::nullopt;
  return std::string(written.substr(1, written.size() - 2));
}

void TokenStream::refuse(std::initializer_list<std::string_view> phrases) const {
  for (const std::string_view phrase : phrases) {
    if (at(phrase)) fail_unsupported(offset(), phrase);
  }
}

std::string TokenStream::describe_next() const {
  if (at(Kind::kEnd)) return "the end of the file";
  if (at(Kind::kString) || at(Kind::kBytes)) return "a string";
  if (SecretSpans(text_).covers(offset())) return "more text; write a quote inside a string as ''";
  return quote(peek().text, 60);
}

void TokenStream::fail_expecting(std::string_view what,
                                 std::initializer_list<std::string_view> keywords) const {
  const std::vector<std::string> candidates(keywords.begin(), keywords.end());
  throw SqlError(offset(),
                 fmt::format("syntax error: expected {}, found {}{}", what, describe_next(),
                             at(Kind::kWord) ? did_you_mean(peek().text, candidates) : ""));
}

}  // namespace weir::sql
