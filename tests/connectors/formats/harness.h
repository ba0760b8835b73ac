#pragma once

#include <cstddef>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "connectors/formats/formats.h"

namespace weir {

/// A format with its schema and options, reached as a connector reaches it.
struct TableFormat {
  std::string name;
  Schema schema;
  /// Without the format's prefix.
  OptionMap options;

  std::unique_ptr<Decoder> decoder(const std::vector<std::size_t>& wanted) const {
    const OptionMap all = all_options();
    return format(all).plan_decoder(schema, wanted, OptionReader(all, name + "."))();
  }

  std::unique_ptr<Decoder> decoder() const { return decoder(all_fields()); }

  std::unique_ptr<Encoder> encoder() const {
    const OptionMap all = all_options();
    return format(all).plan_encoder(schema, OptionReader(all, name + "."))();
  }

  std::vector<std::size_t> all_fields() const {
    std::vector<std::size_t> fields(schema.size());
    std::iota(fields.begin(), fields.end(), 0);
    return fields;
  }

  Column encode(std::vector<Column> columns, std::size_t rows) const {
    std::vector<ColumnPtr> shared;
    shared.reserve(columns.size());
    for (Column& column : columns) shared.push_back(share(std::move(column)));
    return encoder()->encode(shared, rows);
  }

  OptionMap all_options() const {
    OptionMap all{{"format", name}};
    for (const auto& [key, value] : options) all[name + "." + key] = value;
    return all;
  }

  static const Format& format(const OptionMap& all) {
    static const Plugins plugins = [] {
      Plugins filled;
      add_formats(filled);
      return filled;
    }();
    return plugins.format(OptionReader(all), "format");
  }
};

inline std::vector<Column> only(Column column) {
  std::vector<Column> columns;
  columns.push_back(std::move(column));
  return columns;
}

/// The message of the error that `action` throws, which must be an `Expected`.
template <typename Expected>
std::string error_of(auto action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace weir
