#include "connectors/formats/protobuf/definition.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include "connectors/formats/protobuf/descriptors.h"
#include "connectors/formats/protobuf/message_names.h"

namespace weir::protobuf {
namespace {

namespace gp = google::protobuf;

std::uint64_t default_bits_of(const gp::FieldDescriptor& field) {
  using Field = gp::FieldDescriptor;
  if (field.type() == Field::TYPE_SINT32) return to_zigzag(field.default_value_int32());
  if (field.type() == Field::TYPE_SINT64) return to_zigzag(field.default_value_int64());
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return field.default_value_int32();
    case Field::CPPTYPE_INT64:
      return field.default_value_int64();
    case Field::CPPTYPE_UINT32:
      return field.default_value_uint32();
    case Field::CPPTYPE_UINT64:
      return field.default_value_uint64();
    case Field::CPPTYPE_FLOAT:
      return std::bit_cast<std::uint32_t>(field.default_value_float());
    case Field::CPPTYPE_DOUBLE:
      return std::bit_cast<std::uint64_t>(field.default_value_double());
    case Field::CPPTYPE_BOOL:
      return field.default_value_bool() ? 1 : 0;
    case Field::CPPTYPE_ENUM:
      return field.default_value_enum()->number();
    default:
      return 0;
  }
}

/// Copies types into a definition, each once.
class TypeCopier {
 public:
  explicit TypeCopier(Definition& definition) : definition_(definition) {}

  /// Without recursion, since types may form a chain of any length.
  void copy_all_from(const gp::Descriptor& root) {
    enlist(root);
    for (std::size_t i = 0; i < originals_.size(); ++i) {
      const gp::Descriptor& message = *originals_[i];
      MessageType& type = definition_.messages[i];
      for (int j = 0; j < message.real_oneof_decl_count(); ++j) {
        type.oneofs.emplace_back(message.real_oneof_decl(j)->name());
      }
      for (int j = 0; j < message.field_count(); ++j)
        type.fields.push_back(copy(*message.field(j)));
    }
  }

 private:
  /// Gives the copy, which may have only its name so far.
  const MessageType* enlist(const gp::Descriptor& message) {
    const MessageType*& type = messages_[&message];
    if (type == nullptr) {
      type = &definition_.messages.emplace_back(std::string(message.full_name()));
      originals_.push_back(&message);
    }
    return type;
  }

  FieldType copy(const gp::FieldDescriptor& field) {
    const auto kind = static_cast<Kind>(field.type());
    FieldType type{.name = std::string(field.name()),
                   .type_name = std::string(field.type_name()),
                   .number = static_cast<std::uint32_t>(field.number()),
                   .kind = kind,
                   .wire_type = wire_type_of(kind),
                   .is_repeated = field.is_repeated(),
                   .is_packed = field.is_packed(),
                   .is_map = field.is_map(),
                   .is_required = field.is_required(),
                   .has_presence = field.has_presence(),
                   .default_bits = default_bits_of(field)};
    if (const auto* oneof = field.real_containing_oneof()) type.oneof = oneof->index();
    if (field.message_type() != nullptr) {
      type.message = enlist(*field.message_type());
      type.type_name = type.message->name;
    } else if (field.enum_type() != nullptr) {
      type.enumeration = copy(*field.enum_type());
      type.type_name = type.enumeration->name;
    } else if (type.wire_type == WireType::kDelimited) {
      type.default_bytes = field.default_value_string();
    }
    return type;
  }

  const EnumType* copy(const gp::EnumDescriptor& enumeration) {
    if (const auto found = enums_.find(&enumeration); found != enums_.end()) return found->second;
    EnumType& type = definition_.enums.emplace_back();
    enums_[&enumeration] = &type;
    type.name = enumeration.full_name();
    type.is_closed = enumeration.is_closed();
    for (int i = 0; i < enumeration.value_count(); ++i) {
      const gp::EnumValueDescriptor& value = *enumeration.value(i);
      type.names.emplace(value.number(), value.name());
      type.numbers.emplace(value.name(), value.number());
    }
    return &type;
  }

  Definition& definition_;
  /// In the order of the definition's messages.
  std::vector<const gp::Descriptor*> originals_;
  std::map<const gp::Descriptor*, const MessageType*> messages_;
  std::map<const gp::EnumDescriptor*, const EnumType*> enums_;
};

bool is_in_every_registry(std::string_view file) {
  return is_googles_own(file) || file.starts_with("google/type/") || file.starts_with("confluent/");
}

void add_after_imports(const gp::FileDescriptor& file, std::vector<SchemaFile>& files) {
  if (std::ranges::contains(files, file.name(), &SchemaFile::name)) return;
  gp::FileDescriptorProto descriptor;
  file.CopyTo(&descriptor);
  SchemaFile added{.name = std::string(file.name()), .descriptor = descriptor.SerializeAsString()};
  for (int i = 0; i < file.dependency_count(); ++i) {
    const gp::FileDescriptor& import = *file.dependency(i);
    if (is_in_every_registry(import.name())) continue;
    add_after_imports(import, files);
    added.imports.emplace_back(import.name());
  }
  files.push_back(std::move(added));
}

}  // namespace

std::shared_ptr<const Definition> load_definition(const OptionReader& options) {
  const std::shared_ptr<const gp::Descriptor> message = load_descriptor(options);
  auto definition = std::make_shared<Definition>();
  TypeCopier(*definition).copy_all_from(*message);
  definition->name_in_package = name_in_package(*message);
  for (const auto* level = message.get(); level != nullptr; level = level->containing_type()) {
    definition->place.insert(definition->place.begin(), level->index());
  }
  add_after_imports(*message->file(), definition->files);
  definition->places = places_in_descriptor(definition->files.back().descriptor).value();
  return definition;
}

}  // namespace weir::protobuf
