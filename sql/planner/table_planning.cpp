#include "sql/planner/table_planning.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/table/formatted_connector.h"
#include "runtime/table/plugins.h"
#include "sql/binder/table_definition.h"
#include "sql/expr/call.h"
#include "sql/expr/cast.h"
#include "sql/parser/diagnostic.h"
#include "sql/planner/option_errors.h"

namespace weir::sql {
namespace {

template <typename Step>
auto with_connector(const TableDefinition& table, const Plugins& plugins, const Step& step) {
  const auto fail_at_table = [&](const UsageError& error) {
    return SqlError(table.offset,
                    fmt::format("table {}: {}", quote(table.stored.name),
                                without_variables(error.what(), table.declaration.options)));
  };
  try {
    return step(plugins.connector(OptionReader(table.stored.options), "connector"));
  } catch (const OptionError& error) {
    rethrow_at_key(error, table.declaration.options);
    throw fail_at_table(error);
  } catch (const UsageError& error) {
    throw fail_at_table(error);
  }
}

/// Null unless the table's rows are in such a format.
const ChangelogFormat* changelog_format(const Table& table, const Connector& connector,
                                        const Plugins& plugins) {
  const auto* formatted = dynamic_cast<const FormattedConnector*>(&connector);
  if (formatted == nullptr) return nullptr;
  return dynamic_cast<const ChangelogFormat*>(&formatted->row_format(table, plugins));
}

/// A key that the connector does not know is left for it to refuse.
Table with_native_types(Table table, const Connector& connector, const Plugins& plugins) {
  const auto* formatted = dynamic_cast<const FormattedConnector*>(&connector);
  for (TableColumn& column : table.columns) {
    if (!column.metadata_key) continue;
    const Schema known =
        formatted != nullptr ? formatted->all_metadata(table, plugins) : connector.metadata();
    const auto found = std::ranges::find(known, *column.metadata_key, &Field::name);
    if (found != known.end()) column.type = found->type;
  }
  return table;
}

Table native_table(const TableDefinition& table, const Plugins& plugins) {
  return with_connector(table, plugins, [&](const Connector& connector) {
    return with_native_types(table.stored, connector, plugins);
  });
}

ExprPtr cast_metadata(const ExprPtr& value, const DataType& to, const TableColumn& native,
                      const TableDefinition& table, const Session& session) {
  try {
    return cast(value, to, session);
  } catch (const ExpressionError& error) {
    const auto declared =
        std::ranges::find(table.declaration.columns, native.name,
                          [](const ast::ColumnDefinition& column) { return column.name.text; });
    throw SqlError(declared->name.offset,
                   fmt::format("metadata {} is {}: {}", quote(native.metadata_key.value_or("")),
                               native.type.to_string(), error.what()));
  }
}

ExprPtr as_shown(const ExprPtr& value, const Session& session) {
  if (!value->type.is_binary()) return cast(value, DataType::string(), session);
  // Bytes need not be text.
  const ExprPtr digits = finish(
      {.kind = Expr::Kind::kRelabel, .type = DataType::string(), .name = "CAST", .args = {value}});
  const ExprPtr hex = apply_function("LOWER", {apply_function("HEX", {digits}, session)}, session);
  return apply_function("CONCAT", {text_literal("x'"), hex, text_literal("'")}, session);
}

}  // namespace

ConnectorPlan plan_source(const TableDefinition& table, const ScanRequest& request,
                          const PlanningContext& context) {
  return with_connector(table, context.plugins, [&](const Connector& connector) {
    return connector.plan_source(with_native_types(table.stored, connector, context.plugins),
                                 request, context);
  });
}

ConnectorPlan plan_sink(const TableDefinition& table, const PlanningContext& context) {
  return with_connector(table, context.plugins, [&](const Connector& connector) {
    if (!table.stored.partition_keys.empty() && !connector.has_partitions()) {
      throw UsageError("its connector cannot write a table that is PARTITIONED BY");
    }
    return connector.plan_sink(with_native_types(table.as_sink(), connector, context.plugins),
                               context);
  });
}

ConnectorPlan plan_dead_letters(const TableDefinition& table, const ConnectorPlan& source,
                                const OptionMap& guarantee, const PlanningContext& context) {
  return with_connector(table, context.plugins, [&](const Connector& /*connector*/) {
    return source.plan_dead_letters(guarantee, context);
  });
}

ConnectorPlan plan_late_rows(const TableDefinition& table, const ConnectorPlan& source,
                             const Table& rows, const OptionMap& guarantee,
                             const PlanningContext& context) {
  return with_connector(table, context.plugins, [&](const Connector& /*connector*/) {
    return source.plan_late_rows(rows, guarantee, context);
  });
}

std::optional<LookupPlan> plan_lookup(const TableDefinition& table, const ScanRequest& request,
                                      const PlanningContext& context) {
  return with_connector(table, context.plugins, [&](const Connector& connector) {
    return connector.plan_lookup(with_native_types(table.stored, connector, context.plugins),
                                 request, context);
  });
}

Table sink_table(const TableDefinition& table, const Plugins& plugins) {
  Table sink = table.as_sink();
  if (sink.primary_key.empty()) return sink;
  return with_connector(table, plugins, [&](const Connector& connector) {
    for (std::size_t index = 0; index < sink.columns.size(); ++index) {
      const std::optional<std::string>& key = sink.columns[index].metadata_key;
      if (key && connector.places_rows_by(*key)) sink.primary_key.push_back(index);
    }
    return sink;
  });
}

bool writes_retractions(const TableDefinition& table, const Plugins& plugins) {
  return with_connector(table, plugins, [&](const Connector& connector) {
    return changelog_format(table.stored, connector, plugins) != nullptr;
  });
}

std::optional<std::size_t> metadata_of_changes(const TableDefinition& table,
                                               const ColumnSet& columns, const Plugins& plugins) {
  return with_connector(table, plugins, [&](const Connector& connector) {
    const ChangelogFormat* format = changelog_format(table.stored, connector, plugins);
    const auto found = std::ranges::find_if(columns, [&](std::size_t column) {
      const std::optional<std::string>& key = table.stored.columns[column].metadata_key;
      return key && format != nullptr && !format->is_steady(*key) &&
             !connector.places_rows_by(*key);
    });
    return found == columns.end() ? std::nullopt : std::optional(*found);
  });
}

Exprs layout_of(const Schema& schema, const ColumnSet& carried) {
  Exprs columns(schema.size());
  std::size_t position = 0;
  for (const std::size_t column : carried) columns[column] = column_ref(position++, schema[column]);
  return columns;
}

Exprs columns_as_declared(const TableDefinition& table, const ColumnSet& carried,
                          const Plugins& plugins, const Session& session) {
  const Table native = native_table(table, plugins);
  Schema schema;
  for (const TableColumn& column : native.columns) schema.push_back({column.name, column.type});
  Exprs columns = layout_of(schema, carried);
  for (const std::size_t index : carried) {
    const DataType& declared = table.stored.columns[index].type;
    if (declared == schema[index].type) continue;
    columns[index] = cast_metadata(columns[index], declared, native.columns[index], table, session);
  }
  return columns;
}

Exprs columns_as_written(const TableDefinition& table, Exprs values, const Plugins& plugins,
                         const Session& session) {
  const Table native = native_table(table, plugins);
  for (std::size_t position = 0; position < values.size(); ++position) {
    const std::size_t index = table.written[position];
    const TableColumn& column = native.columns[index];
    if (column.type == table.stored.columns[index].type) continue;
    values[position] = cast_metadata(values[position], column.type, column, table, session);
  }
  if (with_connector(table, plugins, std::mem_fn(&Connector::writes_text))) {
    for (ExprPtr& value : values) value = as_shown(value, session);
  }
  return values;
}

}  // namespace weir::sql
