#include "connectors/formats/debezium/respeller.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "connectors/formats/json/base64.h"
#include "runtime/data/number_text.h"

namespace weir::debezium {
namespace {

using Kind = LogicalType::Kind;

bool is_temporal(TypeId type) { return type >= TypeId::kDate && type <= TypeId::kTimestampLtz; }

/// Whether the string has the looks of base64 and not of a number. A few have both.
bool is_base64_only(std::string_view text) {
  if (text.empty() || parse_double(trim(text))) return false;
  ByteBuffer bytes;
  return json::append_from_base64(bytes, text);
}

Spelt copy(ByteBuffer& out, const Value& value) {
  out.append(value.text());
  return {};
}

}  // namespace

Respeller::Respeller(Schema fields, Settings settings)
    : fields_(std::move(fields)),
      settings_(std::move(settings)),
      columns_(plan_fields(fields_, Value())) {}

void Respeller::expect(const Value& schema) {
  // The two images have one type.
  Value image;
  schema["fields"].for_each_element([&](const Value& field) {
    const std::string_view name = field["field"].content();
    if (name == "after" || (name == "before" && !image)) image = field;
  });
  columns_ = plan_fields(fields_, image);
}

std::vector<Respeller::Node> Respeller::plan_fields(const Schema& fields, const Value& schema) {
  std::vector<Value> schemas(fields.size());
  schema["fields"].for_each_element([&](const Value& field) {
    const auto found = std::ranges::find(fields, field["field"].content(), &Field::name);
    if (found != fields.end()) schemas[found - fields.begin()] = field;
  });
  std::vector<Node> nodes;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (std::optional<Node> node = plan(fields[i], schemas[i])) nodes.push_back(std::move(*node));
  }
  std::ranges::sort(nodes, {}, &Node::name);
  return nodes;
}

std::optional<Respeller::Node> Respeller::plan(const Field& field, const Value& schema) {
  const DataType& type = field.type;
  Node node{.name = field.name, .type = type.id};
  if (type.id == TypeId::kRow) {
    node.children = plan_fields(*type.children, schema);
  } else if (type.is_nested()) {
    const Value inner = schema[type.id == TypeId::kArray ? "items" : "values"];
    if (std::optional<Node> child = plan(type.children->back(), inner)) {
      node.children.push_back(std::move(*child));
    }
  } else {
    node.logical = LogicalType::of(schema);
    const bool may_be_decimal =
        node.logical.is_decimal() || (node.logical.kind == Kind::kUnknown && !type.is_integer());
    if (is_temporal(type.id) || (type.is_numeric() && may_be_decimal)) return node;
  }
  return node.children.empty() ? std::nullopt : std::optional(std::move(node));
}

std::optional<std::string> Respeller::append(const Value& row, ByteBuffer& out) {
  const std::string_view text = row.text();
  out_ = &out;
  rest_ = text.data();
  if (!columns_.empty()) visit_fields(columns_, row, nullptr);
  out.append({rest_, text.data() + text.size()});
  return std::exchange(fault_, std::nullopt);
}

void Respeller::visit_fields(const std::vector<Node>& fields, const Value& row,
                             const json::ValuePath* parent) {
  row.for_each_member([&](std::string_view name, const Value& value) {
    const auto found = std::ranges::lower_bound(fields, name, {}, &Node::name);
    if (found == fields.end() || found->name != name) return;
    visit(*found, value, {.parent = parent, .name = found->name});
  });
}

void Respeller::visit(const Node& node, const Value& value, const json::ValuePath& path) {
  if (value.is_null()) return;
  if (node.type == TypeId::kRow) return visit_fields(node.children, value, &path);
  if (node.type == TypeId::kArray) {
    std::size_t position = 0;
    return value.for_each_element(
        [&](const Value& element) { visit(node.children[0], element, path.element(++position)); });
  }
  if (node.type == TypeId::kMap) {
    return value.for_each_member([&](std::string_view key, const Value& entry) {
      const std::string kept(key);
      visit(node.children[0], entry, path.entry(kept));
    });
  }
  const std::string_view text = value.text();
  out_->append({rest_, text.data()});
  rest_ = text.data() + text.size();
  const Spelt spelt = is_temporal(node.type) ? append_temporal_value(node, value)
                                             : append_numeric_value(node, value);
  if (spelt) return;
  out_->append("false");
  if (!fault_) fault_ = path.complain(value.excerpt() + " " + spelt.error());
}

Spelt Respeller::append_temporal_value(const Node& node, const Value& value) const {
  const bool is_timestamp = node.type != TypeId::kDate && node.type != TypeId::kTime;
  if (node.logical.is_temporal() && json::is_number(value.content())) {
    return append_temporal(*out_, value.content(), node.logical, node.type);
  }
  // Debezium's dates and times in text are in UTC, and say so.
  if (const std::string_view text = value.text(); !is_timestamp && text.ends_with("Z\"")) {
    out_->append(text.substr(0, text.size() - 2));
    out_->push_back('"');
    return {};
  }
  if (!value.is_number() || node.logical.kind != Kind::kUnknown) return copy(*out_, value);
  if (node.type == TypeId::kDate) {
    return append_temporal(*out_, value.text(), {.kind = Kind::kDate}, node.type);
  }
  if (node.type == TypeId::kTime) {
    return std::unexpected(fmt::format(
        "is a number, whose unit depends on the column in the database. Set the connector's "
        "'time.precision.mode' to 'isostring', or {}",
        schema_advice()));
  }
  if (json::epoch_scale(settings_.timestamps) != 0) return copy(*out_, value);
  return std::unexpected(fmt::format(
      "is a number, whose unit depends on the column in the database. If all the timestamps have "
      "one unit, set {} to 'epoch-millis' or 'epoch-micros'; else {}",
      quote(settings_.timestamps_key), schema_advice()));
}

Spelt Respeller::append_numeric_value(const Node& node, const Value& value) const {
  if (value.is_object()) {
    const Value digits = value["value"];
    const Value scale = value["scale"];
    if (digits.is_string() && scale.is_number()) {
      return append_decimal(*out_, digits.content(), scale.text());
    }
  }
  if (!value.is_string()) return copy(*out_, value);
  if (node.logical.kind == Kind::kDecimal) {
    return append_decimal(*out_, value.content(), node.logical.scale);
  }
  if (!is_base64_only(value.content())) return copy(*out_, value);
  return std::unexpected(fmt::format(
      "looks like a decimal in base64, whose scale only a schema gives. Set the connector's "
      "'decimal.handling.mode' to 'string', or {}",
      schema_advice()));
}

std::string Respeller::schema_advice() const {
  return fmt::format(
      "set the connector's 'value.converter.schemas.enable' and the table's {} to 'true'",
      quote(settings_.has_schema_key));
}

}  // namespace weir::debezium
