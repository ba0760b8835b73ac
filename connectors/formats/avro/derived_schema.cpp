#include "connectors/formats/avro/derived_schema.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace weir::avro {
namespace {

bool is_avro_name(std::string_view name) {
  const auto is_digit = [](unsigned char c) { return c >= '0' && c <= '9'; };
  // Java's parser, which registries use, takes the letters of any script.
  const auto is_allowed = [&](unsigned char c) {
    return is_digit(c) || c == '_' || c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, is_allowed);
}

std::string as_json(std::string_view text) {
  std::string json = "\"";
  for (const unsigned char c : text) {
    const bool is_special = c < ' ' || c == '"' || c == '\\';
    json += is_special ? fmt::format("\\u{:04x}", c) : std::string(1, static_cast<char>(c));
  }
  return json + '"';
}

std::string logical(std::string_view type, std::string_view name, std::string_view more = "") {
  return fmt::format(R"({{"type":"{}","logicalType":"{}"{}}})", type, name, more);
}

class Deriver {
 public:
  explicit Deriver(const Derivation& derivation) : derivation_(derivation) {}

  /// `path` is that of the ROW, and empty for the table.
  std::string record(const Schema& fields, std::string name, const std::string& path) {
    // Fields `a_b` and `a.b` would both give "record_a_b".
    while (!names_.insert(name).second) name += '_';
    std::vector<std::string> members;
    for (const Field& field : fields) {
      const std::string place = path.empty() ? field.name : path + "." + field.name;
      if (derivation_.is_published && !is_avro_name(field.name)) {
        throw UsageError(fmt::format(
            "{} cannot name an Avro field, which takes letters, digits and '_', and no digit first",
            quote(place)));
      }
      const bool is_optional = field.type.nullable;
      members.push_back(fmt::format(R"({{"name":{},"type":{}{}}})", as_json(field.name),
                                    type_of(field.type, name + "_" + field.name, place),
                                    is_optional ? R"(,"default":null)" : ""));
    }
    return fmt::format(R"({{"type":"record","name":{},{}"fields":[{}]}})", as_json(name),
                       path.empty() ? R"("namespace":"org.apache.flink.avro.generated",)" : "",
                       fmt::join(members, ","));
  }

 private:
  std::string type_of(const DataType& type, const std::string& name, const std::string& path) {
    const std::string plain = plain_type_of(type, name, path);
    return type.nullable && type.id != TypeId::kNull ? fmt::format(R"(["null",{}])", plain) : plain;
  }

  std::string plain_type_of(const DataType& type, const std::string& name,
                            const std::string& path) {
    if (type.is_text()) return R"("string")";
    if (type.is_binary()) return R"("bytes")";
    if (type.is_integer()) return type.id == TypeId::kBigInt ? R"("long")" : R"("int")";
    if (type.is_timestamp()) {
      const bool is_local = type.id == TypeId::kTimestamp && !derivation_.legacy_timestamps;
      const char* unit = type.precision <= 3 ? "millis" : type.precision <= 6 ? "micros" : "nanos";
      return logical("long", fmt::format("{}timestamp-{}", is_local ? "local-" : "", unit));
    }
    switch (type.id) {
      case TypeId::kNull:
        return R"("null")";
      case TypeId::kBoolean:
        return R"("boolean")";
      case TypeId::kFloat:
        return R"("float")";
      case TypeId::kDouble:
        return R"("double")";
      case TypeId::kDecimal:
        return logical("bytes", "decimal",
                       fmt::format(R"(,"precision":{},"scale":{})", type.precision, type.scale));
      case TypeId::kDate:
        return logical("int", "date");
      case TypeId::kTime:
        // Avro's own finest time has 6 fraction digits.
        if (type.precision > 6)
          return R"({"type":"long","connect.name":"io.debezium.time.NanoTime"})";
        return type.precision <= 3 ? logical("int", "time-millis") : logical("long", "time-micros");
      case TypeId::kArray:
        return fmt::format(R"({{"type":"array","items":{}}})", type_of(type.child(0), name, path));
      case TypeId::kMap:
        if (!type.child(0).is_text()) refuse(type, path, "the keys of Avro's maps are text");
        return fmt::format(R"({{"type":"map","values":{}}})", type_of(type.child(1), name, path));
      case TypeId::kRow:
        return record(*type.children, name, path);
      default:
        refuse(type, path, "Avro has no such type");
    }
  }

  [[noreturn]] static void refuse(const DataType& type, const std::string& path,
                                  std::string_view reason) {
    throw UsageError(
        fmt::format("column {} holds {}, but {}", quote(path), type.to_string(), reason));
  }

  Derivation derivation_;
  std::set<std::string> names_;
};

}  // namespace

std::string derive_schema(const Schema& columns, const Derivation& derivation) {
  return Deriver(derivation).record(columns, "record", "");
}

}  // namespace weir::avro
