#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "base/text.h"
#include "sql/parser/grammar.h"

namespace weir::sql {
namespace {

std::optional<ast::Identifier> parse_alias(TokenStream& tokens) {
  if (tokens.accept("AS") || tokens.at_identifier()) return tokens.identifier("an alias");
  return std::nullopt;
}

bool at_star(const TokenStream& tokens) {
  std::size_t ahead = 0;
  while (tokens.at_identifier(ahead) && tokens.at(".", ahead + 1)) ahead += 2;
  return tokens.at("*", ahead);
}

ast::SelectItem parse_select_item(TokenStream& tokens) {
  ast::SelectItem item{.offset = tokens.offset()};
  if (tokens.accept("*")) {
    item.value = ast::Star{};
  } else if (at_star(tokens)) {
    item.value = ast::Star{.qualifier = tokens.name("a table name")};
    tokens.expect(". *");
  } else {
    item.value = parse_expression(tokens);
    // In `SELECT a FORM t`, the mistake is the word that reads as an alias.
    if (tokens.at(Token::Kind::kWord) && tokens.at_identifier() && tokens.at_identifier(1)) {
      tokens.fail_expecting("',' or FROM", {"FROM"});
    }
    item.alias = parse_alias(tokens);
  }
  return item;
}

ast::QueryPtr parse_query_in_parentheses(TokenStream& tokens) {
  tokens.expect("(");
  ast::QueryPtr query = parse_query(tokens);
  tokens.expect(")");
  return query;
}

void refuse_join(const TokenStream& tokens) {
  for (const std::string_view phrase : {", UNNEST", "CROSS JOIN UNNEST", "LEFT JOIN UNNEST"}) {
    if (!tokens.at(phrase)) continue;
    fail_unsupported(tokens.peek(std::ranges::count(phrase, ' ')).offset, "UNNEST");
  }
  if (tokens.at_any(
          {",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "OUTER APPLY"})) {
    fail_unsupported(tokens.offset(), "a join");
  }
}

ast::TableRef parse_table_ref(TokenStream& tokens) {
  ast::TableRef table{.offset = tokens.offset()};
  if (tokens.at_any({"TABLE (", "LATERAL"}) || (tokens.at_identifier() && tokens.at("(", 1))) {
    const std::size_t ahead = tokens.at("TABLE (") ? 2 : 0;
    fail_unsupported(table.offset,
                     tokens.at_identifier(ahead)
                         ? "the table function " + printable(to_upper(tokens.peek(ahead).text))
                         : "a table function");
  }
  if (tokens.at("(") && tokens.at_identifier(1)) fail_unsupported(table.offset, "a join");
  if (tokens.at("(")) {
    table.source = parse_query_in_parentheses(tokens);
  } else {
    table.source = tokens.name("a table name");
    table.options = parse_hint(tokens);
  }
  tokens.refuse({"FOR SYSTEM_TIME", "MATCH_RECOGNIZE", "TABLESAMPLE"});
  if (tokens.at(Token::Kind::kWord) && tokens.at_identifier() && tokens.at_identifier(1)) {
    tokens.fail_expecting("WHERE or the end of the query", {"WHERE"});
  }
  if (tokens.at("OFFSET") && tokens.peek(1).kind == Token::Kind::kNumber) tokens.refuse({"OFFSET"});
  table.alias = parse_alias(tokens);
  if (table.alias && tokens.at("(")) table.column_aliases = tokens.column_list();
  tokens.refuse({"MATCH_RECOGNIZE", "TABLESAMPLE"});
  refuse_join(tokens);
  return table;
}

ast::Select parse_select(TokenStream& tokens) {
  const Offset offset = tokens.offset();
  tokens.refuse({"VALUES", "SELECT DISTINCT"});
  if (tokens.at("TABLE")) fail_unsupported(offset, "TABLE as a query");
  tokens.expect("SELECT");
  tokens.accept("ALL");
  ast::Select select;
  do {
    select.items.push_back(parse_select_item(tokens));
  } while (tokens.accept(","));
  if (tokens.at(Token::Kind::kEnd) || tokens.at_any({";", ")", "UNION"})) {
    fail_unsupported(offset, "SELECT without FROM");
  }
  if (!tokens.accept("FROM")) tokens.fail_expecting("',' or FROM", {"FROM"});
  select.from = parse_table_ref(tokens);
  if (tokens.accept("WHERE")) select.where = parse_expression(tokens);
  tokens.refuse({"GROUP BY", "HAVING", "WINDOW"});
  if (tokens.accept("QUALIFY")) select.qualify = parse_expression(tokens);
  return select;
}

ast::CommonTable parse_common_table(TokenStream& tokens) {
  ast::CommonTable table{.name = tokens.identifier("a name for the query")};
  if (tokens.at("(")) table.columns = tokens.column_list();
  tokens.expect("AS");
  table.query = parse_query_in_parentheses(tokens);
  return table;
}

}  // namespace

bool at_query(const TokenStream& tokens) {
  return tokens.at_any({"SELECT", "WITH", "VALUES", "("});
}

ast::QueryPtr parse_query(TokenStream& tokens) {
  const TokenStream::Nesting nesting(tokens);
  auto query = std::make_unique<ast::Query>();
  query->offset = tokens.offset();
  tokens.refuse({"WITH RECURSIVE"});
  if (tokens.accept("WITH")) {
    do {
      query->with.push_back(parse_common_table(tokens));
    } while (tokens.accept(","));
  }
  if (tokens.at("(")) {
    query->body = parse_query_in_parentheses(tokens);
  } else {
    query->body = parse_select(tokens);
  }
  tokens.refuse(
      {"UNION ALL", "UNION", "INTERSECT", "EXCEPT", "ORDER BY", "LIMIT", "OFFSET", "FETCH"});
  return query;
}

}  // namespace weir::sql
