#include "connectors/formats/protobuf/type_places.h"

#include <utility>

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace weir::protobuf {
namespace {

namespace gp = google::protobuf;

void add_places(const gp::RepeatedPtrField<gp::DescriptorProto>& types, const std::string& scope,
                TypePlace place, bool counts_map_entries, TypePlaces& places) {
  place.push_back(0);
  for (const gp::DescriptorProto& type : types) {
    if (!type.options().map_entry()) {
      places.emplace(place, scope + type.name());
      add_places(type.nested_type(), scope + type.name() + '.', place, counts_map_entries, places);
    } else if (!counts_map_entries) {
      continue;
    }
    ++place.back();
  }
}

TypePlaces places_in(const gp::FileDescriptorProto& file) {
  TypePlaces places;
  for (const bool counts_map_entries : {true, false}) {
    add_places(file.message_type(), "", {}, counts_map_entries, places);
  }
  return places;
}

struct ErrorDropper final : gp::io::ErrorCollector {
  void RecordError(int /*line*/, int /*column*/, absl::string_view /*cause*/) override {}
};

}  // namespace

TypePlaces places_in_text(std::string_view text) {
  gp::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  ErrorDropper errors;
  gp::io::Tokenizer tokens(&input, &errors);
  gp::FileDescriptorProto file;
  // For each open brace, the message that it begins, if it does.
  std::vector<gp::DescriptorProto*> scopes;
  std::string second_last;
  for (std::string last; tokens.Next(); second_last = std::exchange(last, tokens.current().text)) {
    const std::string& token = tokens.current().text;
    gp::DescriptorProto* const outer = scopes.empty() ? nullptr : scopes.back();
    if (token == "{") {
      gp::DescriptorProto*& type = scopes.emplace_back();
      if (second_last != "message" || std::ssize(scopes) > kMaxTypeNesting) continue;
      if (scopes.size() == 1) type = file.add_message_type();
      if (outer != nullptr) type = outer->add_nested_type();
      if (type != nullptr) type->set_name(last);
    } else if (token == "}" && !scopes.empty()) {
      scopes.pop_back();
    } else if (outer != nullptr && last == "map" && token == "<") {
      outer->add_nested_type()->mutable_options()->set_map_entry(true);
    } else if (outer != nullptr && second_last == "map_entry" && token == "true") {
      outer->mutable_options()->set_map_entry(true);
    }
  }
  return places_in(file);
}

std::optional<TypePlaces> places_in_descriptor(std::string_view bytes) {
  gp::FileDescriptorProto file;
  if (!file.ParseFromString(bytes)) return std::nullopt;
  return places_in(file);
}

}  // namespace weir::protobuf
