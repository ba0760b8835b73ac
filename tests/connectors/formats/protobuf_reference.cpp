#include "tests/connectors/formats/protobuf_reference.h"

#include <bit>
#include <cstdint>
#include <set>
#include <stdexcept>

#include <fmt/format.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

namespace weir {
namespace {

namespace gp = google::protobuf;
using Field = gp::FieldDescriptor;

struct ErrorThrower final : gp::io::ErrorCollector {
  void RecordError(int line, int /*column*/, absl::string_view cause) override {
    throw std::runtime_error(fmt::format("line {}: {}", line + 1, cause));
  }
};

std::string random_fields(const gp::Descriptor& type, std::mt19937_64& random);

/// In the text format.
std::string random_value(const Field& field, std::mt19937_64& random) {
  const std::uint64_t magnitude = random() >> (random() % 64);
  const std::uint64_t bits = random() % 2 == 0 ? magnitude : 0 - magnitude;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return std::to_string(static_cast<std::int32_t>(bits));
    case Field::CPPTYPE_INT64:
      return std::to_string(static_cast<std::int64_t>(bits));
    case Field::CPPTYPE_UINT32:
      return std::to_string(static_cast<std::uint32_t>(bits));
    case Field::CPPTYPE_UINT64:
      return std::to_string(bits);
    case Field::CPPTYPE_FLOAT:
      return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Field::CPPTYPE_DOUBLE:
      return fmt::to_string(std::bit_cast<double>(bits));
    case Field::CPPTYPE_BOOL:
      return std::to_string(bits % 2);
    case Field::CPPTYPE_ENUM:
      return std::string(field.enum_type()->value(bits % field.enum_type()->value_count())->name());
    case Field::CPPTYPE_STRING: {
      const char* const piece = field.type() == Field::TYPE_BYTES ? R"(\377\0)" : "é😀";
      std::string text;
      for (std::size_t left = bits % 32; left > 0; --left) text += piece;
      return '"' + text + '"';
    }
    default:
      return '{' + random_fields(*field.message_type(), random) + '}';
  }
}

std::string random_fields(const gp::Descriptor& type, std::mt19937_64& random) {
  if (type.full_name() == "google.protobuf.Timestamp") {
    const auto seconds = static_cast<std::int64_t>(random() % 315'537'897'600) - 62'135'596'800;
    return fmt::format("seconds: {} nanos: {}", seconds, random() % 1'000'000'000);
  }
  std::string text;
  const std::uint64_t choice = random();
  for (int i = 0; i < type.field_count(); ++i) {
    const Field& field = *type.field(i);
    std::size_t count = random() % (field.is_repeated() ? 4 : 2);
    if (field.is_required() || type.options().map_entry()) count = 1;
    const gp::OneofDescriptor* const oneof = field.containing_oneof();
    if (oneof != nullptr && oneof->field(choice % oneof->field_count()) != &field) count = 0;
    for (; count > 0; --count) {
      text += fmt::format("{}: {} ", field.name(), random_value(field, random));
    }
  }
  return text;
}

/// A DynamicMessage keeps every entry of a map, where generated code keeps the last of each key.
void drop_replaced_entries(gp::Message& message, const Field& map) {
  const gp::Reflection& fields = *message.GetReflection();
  std::set<std::string> keys;
  for (int i = fields.FieldSize(message, &map) - 1; i >= 0; --i) {
    std::string key;
    gp::TextFormat::PrintFieldValueToString(fields.GetRepeatedMessage(message, &map, i),
                                            map.message_type()->map_key(), -1, &key);
    if (keys.insert(key).second) continue;
    fields.SwapElements(&message, &map, i, fields.FieldSize(message, &map) - 1);
    fields.RemoveLast(&message, &map);
  }
}

}  // namespace

struct ProtobufReference::State {
  gp::FileDescriptorSet files;
  gp::DescriptorPool pool{gp::DescriptorPool::generated_pool()};
  gp::DynamicMessageFactory factory;
  const gp::Descriptor* type = nullptr;

  std::unique_ptr<gp::Message> new_message() {
    return std::unique_ptr<gp::Message>(factory.GetPrototype(type)->New());
  }
};

ProtobufReference::ProtobufReference(const std::string& schema, const std::string& name)
    : state_(std::make_unique<State>()) {
  gp::io::ArrayInputStream input(schema.data(), static_cast<int>(schema.size()));
  ErrorThrower errors;
  gp::io::Tokenizer tokens(&input, &errors);
  gp::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  gp::FileDescriptorProto& file = *state_->files.add_file();
  parser.Parse(&tokens, &file);
  file.set_name("reference.proto");
  state_->pool.BuildFile(file);
  state_->type = state_->pool.FindMessageTypeByName(name);
  if (state_->type == nullptr) throw std::runtime_error("the schema has no type " + name);
}

ProtobufReference::~ProtobufReference() = default;

std::string ProtobufReference::encode(const std::string& text) const {
  const std::unique_ptr<gp::Message> message = state_->new_message();
  if (!gp::TextFormat::ParseFromString(text, message.get())) {
    throw std::runtime_error("not a message: " + text);
  }
  return message->SerializeAsString();
}

std::optional<std::string> ProtobufReference::decode(std::string_view bytes) const {
  const std::unique_ptr<gp::Message> message = state_->new_message();
  if (!message->ParseFromString(bytes)) return std::nullopt;
  message->DiscardUnknownFields();
  for (int i = 0; i < state_->type->field_count(); ++i) {
    const Field& field = *state_->type->field(i);
    if (field.is_map()) drop_replaced_entries(*message, field);
  }
  gp::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  if (!printer.PrintToString(*message, &text)) return std::nullopt;
  if (text.ends_with(' ')) text.pop_back();
  return text;
}

std::string ProtobufReference::random_message(std::mt19937_64& random) const {
  return encode(random_fields(*state_->type, random));
}

std::string ProtobufReference::descriptor_set() const { return state_->files.SerializeAsString(); }

}  // namespace weir
