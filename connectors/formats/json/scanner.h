#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "connectors/formats/json/row_builder.h"

namespace weir::json {

/// A message from its first byte that is not white space.
struct Message {
  RowIndex index = 0;
  std::string_view text;
};

/// Walks through messages, checking every byte, and tells a RowBuilder what it finds.
/// It keeps buffers for the longest run that it has seen.
class Scanner {
 public:
  virtual ~Scanner() = default;

  /// Returns false if one of the messages is not strict JSON. The caller must then roll back
  /// `rows`, which may hold anything of any of them.
  virtual bool scan(std::span<const Message> run, RowBuilder& rows) = 0;
};

std::unique_ptr<Scanner> make_scanner();

}  // namespace weir::json
