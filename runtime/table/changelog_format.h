#pragma once

#include <span>
#include <string>

#include "runtime/data/row_batch.h"
#include "runtime/table/format.h"

namespace weir {

/// A format whose messages say what happened to a row, and hold the whole of a row that they take
/// back. The two rows of an update that its decoders give are neighbours, and both or neither are
/// there. Its encoders are ChangeEncoders.
class ChangelogFormat : public Format {
 public:
  ChangelogMode changelog() const final { return ChangelogMode::kRetract; }

  /// What a message tells besides its rows, by the keys of METADATA columns; it cannot be written.
  /// To plan_decoder(), these fields come after those of the schema.
  virtual Schema metadata() const = 0;
  /// Whether all the changes to one row agree in this metadata.
  virtual bool is_steady(const std::string& metadata_key) const = 0;
};

/// Its encode() takes every row for an insert.
class ChangeEncoder : public Encoder {
 public:
  /// As encode(), with a kind for each row.
  virtual Column encode_changes(std::span<const ColumnPtr> columns,
                                std::span<const RowKind> kinds) = 0;
};

/// Empty unless it is a ChangelogFormat.
inline Schema metadata_of(const Format& format) {
  const auto* changelog = dynamic_cast<const ChangelogFormat*>(&format);
  return changelog != nullptr ? changelog->metadata() : Schema();
}

/// Encodes `columns`, which are some of those of `rows`; with their kinds, if the encoder can.
inline Column encode_rows(Encoder& encoder, std::span<const ColumnPtr> columns,
                          const RowBatch& rows) {
  auto* changes = rows.kinds() ? dynamic_cast<ChangeEncoder*>(&encoder) : nullptr;
  return changes != nullptr ? changes->encode_changes(columns, *rows.kinds())
                            : encoder.encode(columns, rows.size());
}

}  // namespace weir
