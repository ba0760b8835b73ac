#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sql/parser/ast.h"
#include "sql/parser/token_stream.h"

/// The rules that the parser's files share. Each consumes what it returns, or throws SqlError; one
/// that returns an optional consumes nothing if the next tokens are not its own.
namespace weir::sql {

DataType parse_type(TokenStream& tokens);

ast::Expr parse_expression(TokenStream& tokens);
/// An expression that stops before a comparison, IN, AND and the like.
ast::Expr parse_operand(TokenStream& tokens);
std::optional<ast::Expr> parse_literal(TokenStream& tokens);
/// A unit such as DAY or DAYS, as a symbol in the singular.
ast::Expr parse_time_unit(TokenStream& tokens);
/// CASE, and the functions whose arguments have keywords among them.
std::optional<ast::Expr> parse_special_call(TokenStream& tokens);

/// What stands between the parentheses of each JSON function.
std::vector<ast::Expr> parse_json_value(TokenStream& tokens);
std::vector<ast::Expr> parse_json_query(TokenStream& tokens);
std::vector<ast::Expr> parse_json_exists(TokenStream& tokens);
std::vector<ast::Expr> parse_json_array(TokenStream& tokens);
std::vector<ast::Expr> parse_json_object(TokenStream& tokens);

bool at_query(const TokenStream& tokens);
ast::QueryPtr parse_query(TokenStream& tokens);

/// What follows the name in CREATE TABLE.
ast::Statement parse_table_definition(TokenStream& tokens, ast::Creation creation);
/// ('key' = 'value', ...)
std::vector<ast::Option> parse_options(TokenStream& tokens);
/// The options of the hint after a table's name, if there is one.
std::vector<ast::Option> parse_hint(TokenStream& tokens);

/// Throws SqlError if the call makes the tree too deep.
ast::Expr call_node(std::string name, Offset offset, std::vector<ast::Expr> args);

/// The arguments as a list, moved: a braced list would copy whole trees.
template <typename... Exprs>
std::vector<ast::Expr> list_of(Exprs... args) {
  std::vector<ast::Expr> list;
  (list.push_back(std::move(args)), ...);
  return list;
}

}  // namespace weir::sql
