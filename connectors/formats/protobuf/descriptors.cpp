#include "connectors/formats/protobuf/descriptors.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/compiler/importer.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "connectors/formats/protobuf/definition.h"
#include "connectors/formats/protobuf/message_names.h"
#include "connectors/formats/protobuf/settings.h"
#include "runtime/table/job_files.h"

namespace weir::protobuf {
namespace {

namespace fs = std::filesystem;
namespace gp = google::protobuf;

using Files = std::vector<const gp::FileDescriptor*>;

std::string without_scheme(const std::string& path) {
  constexpr std::string_view kScheme = "file://";
  return path.substr(path.starts_with(kScheme) ? kScheme.size() : 0);
}

/// The folders of 'import-paths', then the file's own, then each above it in its path.
std::vector<fs::path> import_roots(const fs::path& file, const OptionReader& options) {
  std::vector<fs::path> roots;
  for (const std::string& root : split_list(options.text(kImportPaths).value_or(""), ';')) {
    roots.emplace_back(without_scheme(root));
  }
  for (fs::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    roots.push_back(folder);
  }
  return roots;
}

/// A .proto file and its imports. libprotobuf calls back into it, so those calls never throw.
class ProtoSources final : gp::compiler::SourceTree, gp::compiler::MultiFileErrorCollector {
 public:
  ProtoSources(const fs::path& path, std::string text, const OptionReader& options)
      : roots_(import_roots(path, options)) {
    const std::string name = path.filename();
    sources_[name] = {path, std::move(text)};
    files_ = {importer_.Import(name)};
    if (files_.front() != nullptr) return;
    std::string cause = unreadable_.value_or(first_error_.value_or("it cannot be parsed"));
    if (lacks_import_ && cause.contains("was not found")) {
      std::vector<std::string> folders;
      folders.reserve(roots_.size());
      for (const fs::path& root : roots_) folders.push_back(quote_path(root.empty() ? "." : root));
      cause += fmt::format(" Imports are looked for in {}; {} adds folders",
                           fmt::join(folders, ", "), quote(options.full_key(kImportPaths)));
    }
    options.fail(kSchemaFile, "names a schema with an error: " + cause);
  }

  const Files& files() const { return files_; }

 private:
  struct Source {
    std::string path;
    std::string text;
  };

  gp::io::ZeroCopyInputStream* Open(absl::string_view import) override {
    const std::string name(import);
    if (const auto error = error_from([&] { read(name); })) unreadable_ = error->what();
    const auto found = sources_.find(name);
    if (found == sources_.end()) return nullptr;
    const std::string& text = found->second.text;
    return new gp::io::ArrayInputStream(text.data(), static_cast<int>(text.size()));
  }

  void read(const std::string& name) {
    // Google's own files come from the library, so a copy of another version does no harm.
    if (is_googles_own(name)) {
      if (const auto* file = gp::DescriptorPool::generated_pool()->FindFileByName(name)) {
        sources_.try_emplace(name, name, file->DebugString());
      }
    }
    for (auto root = roots_.begin(); root != roots_.end() && !sources_.contains(name); ++root) {
      const std::string path = *root / name;
      if (auto text = read_job_file(path)) sources_[name] = {path, std::move(*text)};
    }
  }

  void RecordError(absl::string_view file, int line, int column, absl::string_view cause) override {
    const auto found = sources_.find(std::string(file));
    if (found == sources_.end()) {
      // The next error gives the place of the import.
      lacks_import_ = true;
    } else if (!first_error_) {
      const std::string place = line < 0 ? "" : fmt::format(":{}:{}", line + 1, column + 1);
      first_error_ = printable(fmt::format("{}{}: {}", found->second.path, place, cause));
    }
  }

  std::vector<fs::path> roots_;
  /// By the name that imports them.
  std::map<std::string, Source> sources_;
  std::optional<std::string> unreadable_;
  std::optional<std::string> first_error_;
  bool lacks_import_ = false;
  gp::compiler::Importer importer_{this, this};
  Files files_;
};

/// What `protoc --descriptor_set_out` writes.
class DescriptorSet final : gp::DescriptorPool::ErrorCollector {
 public:
  DescriptorSet(const std::string& path, const std::string& bytes, const OptionReader& options) {
    gp::FileDescriptorSet set;
    if (!set.ParseFromString(bytes) || set.file().empty()) {
      options.fail(kSchemaFile, fmt::format("names {}, which is not a descriptor set. The name of "
                                            "a schema in text must end in '.proto'",
                                            quote_path(path)));
    }
    std::vector<std::string> names;
    for (const gp::FileDescriptorProto& file : set.file()) {
      // Sets that were joined repeat the files that they share.
      if (std::ranges::contains(names, file.name())) continue;
      names.emplace_back(file.name());
      given_.Add(file);
    }
    for (const std::string& name : names) {
      files_.push_back(pool_.FindFileByName(name));
      if (files_.back() != nullptr) continue;
      const std::string cause = first_error_.value_or(printable(name) + " is not valid");
      options.fail(
          kSchemaFile,
          fmt::format("names a descriptor set with an error: {}{}", cause,
                      cause.contains("was not found") ? " Give protoc --include_imports" : ""));
    }
  }

  const Files& files() const { return files_; }

 private:
  void RecordError(absl::string_view file, absl::string_view /*element*/,
                   const gp::Message* /*descriptor*/, ErrorLocation /*location*/,
                   absl::string_view cause) override {
    if (!first_error_) first_error_ = printable(fmt::format("{}: {}", file, cause));
  }

  std::optional<std::string> first_error_;
  gp::SimpleDescriptorDatabase given_;
  gp::DescriptorPoolDatabase built_in_{*gp::DescriptorPool::generated_pool()};
  gp::MergedDescriptorDatabase database_{&given_, &built_in_};
  gp::DescriptorPool pool_{&database_, this};
  Files files_;
};

template <typename Owner>
std::shared_ptr<const gp::Descriptor> load(const std::string& path, const std::string& content,
                                           const OptionReader& options) {
  const auto owner = std::make_shared<Owner>(path, content, options);
  return {owner, &find_message(owner->files(), options)};
}

}  // namespace

std::shared_ptr<const gp::Descriptor> load_descriptor(const OptionReader& options) {
  if (!options.has(kSchemaFile)) {
    options.fail(kSchemaFile,
                 "is needed: Weir takes a message's type from a .proto file or a descriptor set, "
                 "and not from a Java class");
  }
  const std::string path = without_scheme(options.required(kSchemaFile));
  std::optional<std::string> content;
  if (const auto error = error_from([&] { content = read_job_file(path); })) {
    options.fail(kSchemaFile, fmt::format("names a file that cannot be used: {}", error->what()));
  }
  if (!content) {
    options.fail(kSchemaFile,
                 fmt::format("names {}, which does not exist{}", quote_path(path),
                             path.starts_with('/') ? ""
                                                   : ". A relative path starts at the working "
                                                     "directory of 'weir run'"));
  }
  return to_lower(path).ends_with(".proto") ? load<ProtoSources>(path, *content, options)
                                            : load<DescriptorSet>(path, *content, options);
}

}  // namespace weir::protobuf
