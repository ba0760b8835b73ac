#include "sql/binder/catalog.h"

#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace weir::sql {
namespace {

constexpr const char* kOnlyCatalog = "default_catalog";

/// Checks the catalog in a name that has at most `parts` parts.
void check_catalog(const ast::Name& name, std::size_t parts) {
  if (name.size() > parts) throw SqlError(name[0].offset, "this name has too many parts");
  if (name.size() == parts && name[0].text != kOnlyCatalog) {
    throw SqlError(name[0].offset, fmt::format("unknown catalog {}; the only one is '{}'",
                                               quote(name[0].text), kOnlyCatalog));
  }
}

template <typename Map>
void add_keys(const Map& map, std::vector<std::string>& keys) {
  for (const auto& entry : map) keys.push_back(entry.first);
}

}  // namespace

void Catalog::check_database(const ast::Identifier& name) const {
  if (databases_.contains(name.text)) return;
  std::vector<std::string> known;
  add_keys(databases_, known);
  throw SqlError(name.offset,
                 "unknown database " + quote(name.text) + did_you_mean(name.text, known));
}

std::string Catalog::database_of(const ast::Name& name) const {
  check_catalog(name, 3);
  if (name.size() == 1) return current_database_;
  check_database(name[name.size() - 2]);
  return name[name.size() - 2].text;
}

std::string Catalog::display_name(const ast::Name& name) const {
  const std::string database = database_of(name);
  return (database == kDefaultDatabase ? "" : database + ".") + name.back().text;
}

void Catalog::add(const ast::Creation& creation, RelationPtr relation, TablePtr table) {
  const std::string database = database_of(creation.name);
  const ast::Identifier& name = creation.name.back();
  Entry entry{{kOnlyCatalog, database, name.text}, std::move(relation), std::move(table)};
  const auto [found, is_new] =
      databases_[database].entries(creation.is_temporary).emplace(name.text, std::move(entry));
  if (!is_new && !creation.if_not_exists) {
    throw SqlError(name.offset,
                   fmt::format("a {} named {} already exists",
                               found->second.table ? "table" : "view", quote(name.text)));
  }
}

const Catalog::Entry& Catalog::find(const ast::Name& name) const {
  const Database& database = databases_.at(database_of(name));
  const std::string& wanted = name.back().text;
  for (const Entries* entries : {&database.temporary, &database.permanent}) {
    if (const auto found = entries->find(wanted); found != entries->end()) return found->second;
  }
  std::vector<std::string> known;
  add_keys(database.temporary, known);
  add_keys(database.permanent, known);
  throw SqlError(name.back().offset,
                 "unknown table " + quote(wanted) + did_you_mean(wanted, known));
}

void Catalog::create_database(const ast::CreateDatabase& statement) {
  check_catalog(statement.name, 2);
  const ast::Identifier& name = statement.name.back();
  if (!databases_.try_emplace(name.text).second && !statement.if_not_exists) {
    throw SqlError(name.offset,
                   fmt::format("a database named {} already exists", quote(name.text)));
  }
}

void Catalog::use(const ast::Use& statement) {
  check_catalog(statement.name, statement.is_catalog ? 1 : 2);
  if (!statement.is_catalog) check_database(statement.name.back());
  if (!statement.is_catalog) current_database_ = statement.name.back().text;
}

void Catalog::drop(const ast::Drop& statement) {
  const ast::Identifier& name = statement.name.back();
  Entries& entries = databases_[database_of(statement.name)].entries(statement.is_temporary);
  const auto found = entries.find(name.text);
  if (found != entries.end() && (found->second.table == nullptr) == statement.is_view) {
    entries.erase(found);
  } else if (!statement.if_exists) {
    throw SqlError(name.offset,
                   fmt::format("there is no {}{} named {}",
                               statement.is_temporary ? "temporary " : "permanent ",
                               statement.is_view ? "view" : "table", quote(name.text)));
  }
}

}  // namespace weir::sql
