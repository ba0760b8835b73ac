#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/data/types.h"
#include "sql/parser/diagnostic.h"

/// A script as it was written: nothing here is looked up or typed.
namespace weir::sql::ast {

struct Identifier {
  std::string text;
  Offset offset = 0;
};

/// The parts of a dotted name; never empty.
using Name = std::vector<Identifier>;

struct Expr {
  enum class Kind : std::uint8_t {
    kNull,
    kBoolean,   ///< `text` is "TRUE" or "FALSE".
    kNumber,    ///< `text` as written, with its sign.
    kString,    ///< `text`.
    kBytes,     ///< `text`.
    kTemporal,  ///< DATE, TIME or TIMESTAMP 'text', as `type` says.
    kInterval,  ///< INTERVAL 'text'. `args` are symbols: its first unit and its last.
    kSymbol,    ///< A keyword that is an argument, such as YEAR in EXTRACT; `text` in capitals.
    kColumn,    ///< `name`.
    kCall,      ///< A function or an operator; `text` in capitals: "UPPER", "+", "IS NULL".
    kCast,      ///< `text` is "CAST" or "TRY_CAST", from args[0] to `type`.
    /// ROW_NUMBER() OVER (...). `args` are those of PARTITION BY, and then the one of ORDER BY.
    kRowNumber,
  };

  Kind kind = Kind::kNull;
  /// See Token::is_secret.
  bool is_secret = false;
  /// Where an error about it points: at an operator, else at its start.
  Offset offset = 0;
  std::string text;
  Name name;
  DataType type;
  std::vector<Expr> args;
  /// Levels in the tree that starts here.
  std::size_t depth = 1;
};

struct Option {
  Identifier key;
  std::string value;
  /// The value as the script spells it, if a variable makes that differ.
  std::optional<std::string> template_text;
};

struct Query;
using QueryPtr = std::unique_ptr<Query>;

/// Something to select from.
struct TableRef {
  Offset offset = 0;
  std::variant<Name, QueryPtr> source;
  /// From an OPTIONS hint.
  std::vector<Option> options;
  std::optional<Identifier> alias;
  std::vector<Identifier> column_aliases;
};

/// `*` or `table.*`.
struct Star {
  std::vector<Identifier> qualifier;
};

struct SelectItem {
  Offset offset = 0;
  std::variant<Expr, Star> value;
  std::optional<Identifier> alias;
};

struct Select {
  std::vector<SelectItem> items;
  TableRef from;
  std::optional<Expr> where;
  std::optional<Expr> qualify;
};

/// One entry of a WITH clause.
struct CommonTable {
  Identifier name;
  std::vector<Identifier> columns;
  QueryPtr query;
};

struct Query {
  Offset offset = 0;
  std::vector<CommonTable> with;
  /// A query in parentheses may have a WITH of its own.
  std::variant<Select, QueryPtr> body;
};

struct ColumnDefinition {
  Identifier name;
  /// Not for a computed column.
  DataType type;
  std::optional<Expr> computed;
  std::optional<std::string> metadata_key;
  bool is_virtual = false;
};

struct WatermarkDefinition {
  Identifier column;
  Expr expression;
};

/// What CREATE TABLE and CREATE VIEW have in common.
struct Creation {
  Name name;
  bool is_temporary = false;
  bool if_not_exists = false;
};

/// LIKE, and what it takes from the other table besides the physical columns.
struct Likeness {
  enum class Merge : std::uint8_t { kIncluding, kExcluding, kOverwriting };

  Name table;
  Merge constraints = Merge::kIncluding;
  Merge generated = Merge::kIncluding;
  Merge metadata = Merge::kIncluding;
  Merge watermarks = Merge::kIncluding;
  Merge options = Merge::kOverwriting;
};

struct CreateTable {
  Creation creation;
  std::vector<ColumnDefinition> columns;
  std::optional<WatermarkDefinition> watermark;
  std::vector<Identifier> primary_key;
  std::vector<Option> options;
  std::optional<Likeness> like;
};

/// Declares a table with the columns of a query, and inserts the query into it.
struct CreateTableAs {
  CreateTable table;
  QueryPtr query;
};

struct CreateView {
  Creation creation;
  std::vector<Identifier> columns;
  QueryPtr query;
};

struct Insert {
  Offset offset = 0;
  Name table;
  /// From an OPTIONS hint.
  std::vector<Option> options;
  std::vector<Identifier> columns;
  QueryPtr query;
};

struct Set {
  Option option;
};

struct Reset {
  Offset offset = 0;
  /// None resets every key.
  std::optional<Identifier> key;
};

struct CreateDatabase {
  Name name;
  bool if_not_exists = false;
};

struct Use {
  Name name;
  bool is_catalog = false;
};

/// DROP TABLE or DROP VIEW.
struct Drop {
  Name name;
  bool is_view = false;
  bool is_temporary = false;
  bool if_exists = false;
};

/// A statement set leaves only its INSERTs, as all those of a script form one job.
using Statement = std::variant<Set, Reset, CreateTable, CreateTableAs, CreateView, CreateDatabase,
                               Use, Drop, Insert>;

}  // namespace weir::sql::ast
