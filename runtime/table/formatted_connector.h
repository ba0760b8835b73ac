#pragma once

#include <utility>

#include "runtime/table/changelog_format.h"
#include "runtime/table/connector.h"

namespace weir {

/// A connector whose tables choose a format for their rows.
class FormattedConnector : public Connector {
 public:
  /// Throws OptionError if the table names none that exists.
  virtual const Format& row_format(const Table& table, const Plugins& plugins) const = 0;

  /// Its own metadata, and then that of the table's format.
  Schema all_metadata(const Table& table, const Plugins& plugins) const {
    Schema known = metadata();
    for (Field& field : metadata_of(row_format(table, plugins))) known.push_back(std::move(field));
    return known;
  }
};

}  // namespace weir
