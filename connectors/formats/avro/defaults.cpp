#include "connectors/formats/avro/defaults.h"

#include <algorithm>
#include <limits>

#include <nlohmann/json.hpp>

#include "connectors/formats/avro/binary.h"

namespace weir::avro {
namespace {

using Json = nlohmann::json;

constexpr int kMaxNesting = 100;

/// A default spells each byte as a character from U+0000 to U+00FF.
std::optional<std::string> bytes_of(const std::string& text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<unsigned char>(text[i]);
    if (lead > 0xC3) return std::nullopt;
    bytes += static_cast<char>(lead < 0x80 ? lead : (lead << 6) | (text[++i] & 0x3F));
  }
  return bytes;
}

std::optional<double> real_of(const Json& value) {
  using Limits = std::numeric_limits<double>;
  if (value.is_number()) return value.get<double>();
  if (value == "NaN") return Limits::quiet_NaN();
  if (value == "Infinity") return Limits::infinity();
  if (value == "-Infinity") return -Limits::infinity();
  return std::nullopt;
}

}  // namespace

std::optional<std::string> DefaultEncoder::encode(const Type& type, const Json& value) {
  out_.clear();
  if (!append(type, value, 1)) return std::nullopt;
  return std::string(out_.view());
}

bool DefaultEncoder::append(const Type& type, const Json& value, int depth) {
  if (depth > kMaxNesting || !spend(1)) return false;
  if (type.kind == Kind::kRecord) return append_record(type, value, depth);
  if (type.kind == Kind::kArray || type.kind == Kind::kMap) return append_items(type, value, depth);
  if (type.kind != Kind::kUnion) return append_scalar(type, value);
  const std::size_t start = out_.size();
  for (std::size_t branch = 0; branch < type.parts.size(); ++branch) {
    out_.truncate(start);
    append_long(static_cast<std::int64_t>(branch), out_);
    if (append(*type.parts[branch], value, depth)) return true;
  }
  return false;
}

bool DefaultEncoder::append_scalar(const Type& type, const Json& value) {
  if (type.kind == Kind::kNull) return value.is_null();
  if (type.kind == Kind::kBoolean) {
    out_.push_back(value == true ? 1 : 0);
    return value.is_boolean();
  }
  if (type.kind == Kind::kInt || type.kind == Kind::kLong) {
    if (!value.is_number_integer()) return false;
    const auto number = value.get<std::int64_t>();
    if (value.is_number_unsigned() && number < 0) return false;
    append_long(number, out_);
    return type.kind == Kind::kLong || number == static_cast<std::int32_t>(number);
  }
  if (type.kind == Kind::kFloat || type.kind == Kind::kDouble) {
    const std::optional<double> number = real_of(value);
    if (!number) return false;
    type.kind == Kind::kFloat ? append_real(static_cast<float>(*number), out_)
                              : append_real(*number, out_);
    return true;
  }

  if (!value.is_string()) return false;
  const auto& text = value.get_ref<const std::string&>();
  if (!spend(text.size())) return false;
  if (type.kind == Kind::kEnum) {
    const auto symbol = std::ranges::find(type.symbols, text);
    append_long(symbol - type.symbols.begin(), out_);
    return symbol != type.symbols.end();
  }
  const std::optional<std::string> bytes = type.kind == Kind::kString ? text : bytes_of(text);
  if (!bytes) return false;
  type.kind == Kind::kFixed ? out_.append(*bytes) : append_bytes(*bytes, out_);
  return type.kind != Kind::kFixed || bytes->size() == type.size;
}

bool DefaultEncoder::append_items(const Type& type, const Json& value, int depth) {
  if (type.kind == Kind::kArray ? !value.is_array() : !value.is_object()) return false;
  if (!value.empty()) append_long(static_cast<std::int64_t>(value.size()), out_);
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (type.kind == Kind::kMap) append_bytes(item.key(), out_);
    if (!append(*type.parts.front(), *item, depth + 1)) return false;
  }
  append_long(0, out_);
  return true;
}

bool DefaultEncoder::append_record(const Type& type, const Json& value, int depth) {
  if (!type.is_complete || !value.is_object()) return false;
  for (const RecordField& field : type.fields) {
    if (const auto given = value.find(field.name); given != value.end()) {
      if (!append(*field.type, *given, depth + 1)) return false;
    } else {
      if (!field.default_value || !spend(1 + field.default_value->size())) return false;
      out_.append(*field.default_value);
    }
  }
  return true;
}

bool DefaultEncoder::spend(std::size_t work) {
  budget_ -= std::min(work, budget_);
  return budget_ > 0;
}

}  // namespace weir::avro
