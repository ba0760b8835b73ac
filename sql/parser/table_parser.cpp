#include <utility>

#include "sql/parser/grammar.h"

namespace weir::sql {
namespace {

void skip_comment(TokenStream& tokens) {
  if (tokens.accept("COMMENT")) tokens.string("a comment");
}

/// A key after a column's type, or with a list of columns if `column` is null.
void parse_constraint(TokenStream& tokens, const ast::Identifier* column, ast::CreateTable& table) {
  if (tokens.accept("CONSTRAINT")) tokens.identifier("a name for the constraint");
  const Offset offset = tokens.offset();
  tokens.refuse({"UNIQUE"});
  tokens.expect("PRIMARY KEY");
  if (!table.primary_key.empty()) throw SqlError(offset, "a table has at most one primary key");
  table.primary_key = column != nullptr ? std::vector{*column} : tokens.column_list();
  if (!tokens.accept("NOT ENFORCED")) {
    throw SqlError(offset, "a primary key must be declared NOT ENFORCED, as nothing checks it");
  }
}

void parse_column(TokenStream& tokens, ast::CreateTable& table) {
  ast::ColumnDefinition column{.name = tokens.identifier("a column name")};
  if (tokens.accept("AS")) {
    column.computed = parse_expression(tokens);
  } else {
    column.type = parse_type(tokens);
    if (tokens.accept("METADATA")) {
      column.metadata_key =
          tokens.accept("FROM") ? tokens.string("a metadata key").text : column.name.text;
      column.is_virtual = tokens.accept("VIRTUAL");
    } else if (tokens.at_any({"CONSTRAINT", "PRIMARY", "UNIQUE"})) {
      parse_constraint(tokens, &column.name, table);
    }
  }
  skip_comment(tokens);
  table.columns.push_back(std::move(column));
}

void parse_element(TokenStream& tokens, ast::CreateTable& table) {
  const Offset offset = tokens.offset();
  if (tokens.accept("WATERMARK FOR")) {
    if (table.watermark) throw SqlError(offset, "a table has at most one watermark");
    ast::Identifier column = tokens.identifier("a column name");
    tokens.expect("AS");
    table.watermark = {.column = std::move(column), .expression = parse_expression(tokens)};
  } else if (tokens.at_any({"CONSTRAINT", "PRIMARY KEY", "UNIQUE ("})) {
    parse_constraint(tokens, nullptr, table);
  } else {
    if (tokens.at("LIKE") && tokens.at_identifier(1) && tokens.at(")", 2)) {
      fail_unsupported(offset, "CREATE TABLE ... LIKE");
    }
    parse_column(tokens, table);
  }
}

ast::Option parse_option(TokenStream& tokens) {
  const Token& key = tokens.string("an option's key");
  tokens.expect("=");
  const Token& value = tokens.string("the option's value");
  return {.key = {.text = key.text, .offset = key.offset},
          .value = value.text,
          .template_text = tokens.template_of(value)};
}

}  // namespace

std::vector<ast::Option> parse_options(TokenStream& tokens) {
  std::vector<ast::Option> options;
  tokens.expect("(");
  if (tokens.accept(")")) return options;
  do {
    options.push_back(parse_option(tokens));
  } while (tokens.accept(","));
  if (!tokens.accept(")")) tokens.fail_expecting("',' or ')'");
  return options;
}

ast::CreateTable parse_table_definition(TokenStream& tokens, ast::Creation creation) {
  ast::CreateTable table{.creation = std::move(creation)};
  const Offset columns_offset = tokens.offset();
  if (tokens.accept("(")) {
    do {
      parse_element(tokens, table);
    } while (tokens.accept(","));
    if (!tokens.accept(")"))
      tokens.fail_expecting("',' or ')'", {"METADATA", "VIRTUAL", "COMMENT"});
  }
  skip_comment(tokens);
  tokens.refuse({"PARTITIONED BY", "DISTRIBUTED BY", "DISTRIBUTED INTO"});
  if (tokens.accept("WITH")) table.options = parse_options(tokens);
  if (tokens.at("LIKE")) fail_unsupported(tokens.offset(), "CREATE TABLE ... LIKE");
  if (tokens.at("AS")) fail_unsupported(tokens.offset(), "CREATE TABLE ... AS");
  if (table.columns.empty()) throw SqlError(columns_offset, "a table needs a list of columns");
  return table;
}

}  // namespace weir::sql
