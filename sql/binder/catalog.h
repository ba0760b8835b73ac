#pragma once

#include <map>
#include <string>
#include <vector>

#include "sql/binder/logical_plan.h"
#include "sql/parser/ast.h"

namespace weir::sql {

/// The tables and views that the statements so far have made. Failures are SqlErrors.
class Catalog {
 public:
  struct Entry {
    /// Catalog, database and name.
    std::vector<std::string> path;
    RelationPtr relation;
    /// Null for a view.
    TablePtr table;
  };

  /// What a new table is called in plans and checkpoints: its name, after that of its database
  /// unless that is the default one.
  std::string display_name(const ast::Name& name) const;

  void add(const ast::Creation& creation, RelationPtr relation, TablePtr table);
  /// A temporary entry hides a permanent one of the same name.
  const Entry& find(const ast::Name& name) const;

  void create_database(const ast::CreateDatabase& statement);
  void use(const ast::Use& statement);
  void drop(const ast::Drop& statement);

 private:
  using Entries = std::map<std::string, Entry>;
  struct Database {
    Entries permanent;
    Entries temporary;

    Entries& entries(bool is_temporary) { return is_temporary ? temporary : permanent; }
  };

  /// The database that a table's name is in, which exists.
  std::string database_of(const ast::Name& name) const;
  void check_database(const ast::Identifier& name) const;

  static constexpr const char* kDefaultDatabase = "default_database";

  std::map<std::string, Database> databases_ = {{kDefaultDatabase, {}}};
  std::string current_database_ = kDefaultDatabase;
};

}  // namespace weir::sql
