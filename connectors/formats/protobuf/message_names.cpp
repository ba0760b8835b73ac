#include "connectors/formats/protobuf/message_names.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include "base/text.h"
#include "connectors/formats/protobuf/definition.h"
#include "connectors/formats/protobuf/settings.h"

namespace weir::protobuf {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FileDescriptor;
using Messages = std::vector<const Descriptor*>;

void add_with_nested(const Descriptor& message, Messages& all) {
  if (message.options().map_entry()) return;
  all.push_back(&message);
  for (int i = 0; i < message.nested_type_count(); ++i) {
    add_with_nested(*message.nested_type(i), all);
  }
}

void add_with_imports(const FileDescriptor& file, std::set<const FileDescriptor*>& seen,
                      Messages& all) {
  if (!seen.insert(&file).second) return;
  for (int i = 0; i < file.message_type_count(); ++i) add_with_nested(*file.message_type(i), all);
  for (int i = 0; i < file.dependency_count(); ++i) {
    add_with_imports(*file.dependency(i), seen, all);
  }
}

/// "shop/order_events.proto" gives "OrderEvents".
std::string camel_case_stem(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  std::string stem;
  bool starts_word = true;
  for (const char c : path.substr(0, path.rfind(".proto"))) {
    const bool is_lower = c >= 'a' && c <= 'z';
    const bool is_letter = is_lower || (c >= 'A' && c <= 'Z');
    if (is_letter || (c >= '0' && c <= '9')) {
      stem += is_lower && starts_word ? static_cast<char>(c - 'a' + 'A') : c;
    }
    starts_word = !is_letter;
  }
  return stem;
}

/// Its name within its package, and those that its Java class may have, with dots for '$'. Which
/// of them protoc picks depends on its version and on the file's other names, so all are taken.
std::vector<std::string> other_names(const Descriptor& message) {
  const FileDescriptor& file = *message.file();
  const std::string name = name_in_package(message);
  std::string package(file.options().has_java_package() ? file.options().java_package()
                                                        : file.package());
  if (!package.empty()) package += '.';
  std::vector<std::string> names = {name, package + name};
  const std::string outer = file.options().has_java_outer_classname()
                                ? std::string(file.options().java_outer_classname())
                                : camel_case_stem(file.name());
  for (const char* suffix : {"", "OuterClass", "Proto"}) {
    names.push_back(fmt::format("{}{}{}.{}", package, outer, suffix, name));
  }
  return names;
}

std::string list_of(const Messages& messages) {
  constexpr std::size_t kMostListed = 8;
  if (messages.empty()) return "no message";
  std::string text;
  for (std::size_t i = 0; i < std::min(messages.size(), kMostListed); ++i) {
    text += (i == 0 ? "" : ", ") + quote(messages[i]->full_name());
  }
  return messages.size() > kMostListed ? text + " and more" : text;
}

}  // namespace

std::string name_in_package(const Descriptor& message) {
  const std::string_view package = message.file()->package();
  return std::string(message.full_name().substr(package.empty() ? 0 : package.size() + 1));
}

const Descriptor& find_message(std::span<const FileDescriptor* const> files,
                               const OptionReader& options) {
  Messages outermost;
  Messages all;
  std::set<const FileDescriptor*> seen;
  for (const FileDescriptor* file : files) {
    add_with_imports(*file, seen, all);
    if (is_googles_own(file->name())) continue;
    for (int i = 0; i < file->message_type_count(); ++i) outermost.push_back(file->message_type(i));
  }
  if (!options.has(kMessageName)) {
    if (outermost.size() == 1) return *outermost.front();
    options.fail(kMessageName, "is needed, as the schema has " + list_of(outermost));
  }

  const std::string given = options.required(kMessageName);
  std::string name(trim(given));
  std::ranges::replace(name, '$', '.');
  if (name.starts_with('.')) name.erase(0, 1);
  Messages matches;
  std::vector<std::string> known;
  for (const Descriptor* message : all) {
    if (message->full_name() == name) return *message;
    const std::vector<std::string> names = other_names(*message);
    if (std::ranges::contains(names, name)) matches.push_back(message);
    known.emplace_back(message->full_name());
    known.insert(known.end(), names.begin(), names.end());
  }
  if (matches.size() == 1) return *matches.front();
  if (!matches.empty()) {
    options.fail(kMessageName,
                 fmt::format("names {}, which could be any of {}", quote(given), list_of(matches)));
  }
  const std::string hint = did_you_mean(name, known);
  options.fail(kMessageName, fmt::format("names {}, which is not in the schema{}", quote(given),
                                         hint.empty() ? "; it has " + list_of(outermost) : hint));
}

}  // namespace weir::protobuf
