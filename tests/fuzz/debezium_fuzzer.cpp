// Sources: connectors/formats/debezium/*.cpp connectors/formats/json/*.cpp
// Libraries: simdjson

#include <memory>
#include <string>
#include <vector>

#include "connectors/formats/debezium/debezium_format.h"
#include "runtime/table/changelog_format.h"
#include "tests/fuzz/format_check.h"

namespace weir::fuzz {
namespace {

/// The format for a table whose last columns are all of its metadata.
class WithMetadata final : public Format {
 public:
  explicit WithMetadata(const Format& format) : format_(format) {}

  Schema after(Schema columns) const {
    for (const Field& field : metadata_of(format_)) columns.push_back(field);
    return columns;
  }

  std::vector<std::string> option_keys() const override { return format_.option_keys(); }
  DecoderFactory plan_decoder(const Schema& schema, const std::vector<std::size_t>& wanted,
                              const OptionReader& options) const override {
    return format_.plan_decoder(without_metadata(schema), wanted, options);
  }
  EncoderFactory plan_encoder(const Schema& schema, const OptionReader& options) const override {
    return format_.plan_encoder(without_metadata(schema), options);
  }

 private:
  Schema without_metadata(const Schema& schema) const {
    return {schema.begin(), schema.end() - std::ssize(metadata_of(format_))};
  }

  const Format& format_;
};

std::vector<Table> tables() {
  const auto format = debezium::make_format();
  const WithMetadata with_metadata(*format);
  const Field id{"id", {.id = TypeId::kInt, .nullable = false}};
  const DataType times = DataType::map(DataType::string(), {TypeId::kTime, 3});
  const DataType item = DataType::row({{"price", DataType::decimal(38, 7)}, {"times", times}});
  const Schema nested = {id, {"items", DataType::array(item)}};
  const OptionMap::value_type schema{"schema-include", "true"};
  const OptionMap::value_type lenient{"ignore-parse-errors", "true"};
  return {{*format, scalar_columns()},
          {*format, scalar_columns(), {schema}},
          {*format, nested, {schema}},
          {*format, nested, {lenient, {"encode.ignore-null-fields", "true"}}},
          {*format, scalar_columns(), {schema, {"timestamp-format.standard", "epoch-micros"}}},
          {with_metadata, with_metadata.after({id}), {schema}, Table::RoundTrip::kUnchecked},
          {with_metadata, with_metadata.after({id}), {lenient}, Table::RoundTrip::kUnchecked}};
}

}  // namespace
}  // namespace weir::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): the name that libFuzzer calls.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<weir::fuzz::Table> tables = weir::fuzz::tables();
  return weir::fuzz::check_format(tables, data, size);
}
