#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "base/error.h"
#include "runtime/data/row_batch.h"
#include "runtime/table/format_waits.h"
#include "runtime/table/job_files.h"
#include "tests/connectors/formats/columns.h"
#include "tests/connectors/formats/harness.h"

namespace weir {

/// Tables in format `protobuf` whose schema files are in memory. Rows are spelled as JSON.
class ProtobufTables : public testing::Test {
 protected:
  using Texts = std::vector<std::string>;

  /// Puts fields into a file with the one message type M.
  void declare(const std::string& fields, const std::string& syntax = "proto3") {
    files["m.proto"] = "syntax = '" + syntax + "'; message M { " + fields + " }";
  }

  /// `columns` are as in CREATE TABLE. The schema is m.proto, unless the options name another.
  static TableFormat table(const std::string& columns, OptionMap options = {}) {
    options.try_emplace("schema-file", "m.proto");
    return {"protobuf", schema_of(columns), std::move(options)};
  }

  /// For each message its row, the cause of its rejection, or "".
  static Texts read_all(const TableFormat& from, const Texts& messages) {
    const std::vector<std::string_view> views(messages.begin(), messages.end());
    const std::unique_ptr<Decoder> decoder = from.decoder();
    DecodedRows rows = when_format_is_ready({}, [&] { return decoder->decode(views); });
    const Column json = TableFormat{"json", from.schema}.encode(std::move(rows.columns),
                                                                rows.message_of_row.size());
    Texts outcomes(messages.size());
    for (std::size_t row = 0; row < json.size(); ++row) {
      outcomes[rows.message_of_row[row]] = json.bytes(row);
    }
    for (const Rejection& rejection : rows.rejections)
      outcomes[rejection.message] += rejection.cause;
    return outcomes;
  }

  static std::string read(const TableFormat& from, const std::string& message) {
    return read_all(from, {message}).front();
  }

  /// The message, or why the row has none.
  static std::string write(const TableFormat& to, std::string_view row) {
    DecodedRows rows = TableFormat{"json", to.schema}.decoder()->decode({&row, 1});
    if (!rows.rejections.empty()) throw PermanentError(rows.rejections.front().cause);
    std::vector<ColumnPtr> columns;
    columns.reserve(rows.columns.size());
    for (Column& column : rows.columns) columns.push_back(share(std::move(column)));
    const OptionMap options = to.all_options();
    const EncoderFactory make_encoder =
        TableFormat::format(options).plan_encoder(to.schema, OptionReader(options, "protobuf."));
    try {
      return std::string(when_format_is_ready({}, make_encoder)->encode(columns, 1).bytes(0));
    } catch (const RowError& error) {
      return error.what();
    }
  }

  static std::string source_error(const TableFormat& from) {
    return error_of<UsageError>([&] { from.decoder(); });
  }
  static std::string sink_error(const TableFormat& to) {
    return error_of<UsageError>([&] { to.encoder(); });
  }

  OptionMap files;

 private:
  JobFileScope scope_{[this](const std::string& path) { return OptionReader(files).text(path); }};
};

}  // namespace weir
