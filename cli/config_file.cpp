#include "cli/config_file.h"

#include <cstdlib>
#include <filesystem>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace weir::cli {
namespace {

constexpr std::size_t kLargestFile = std::size_t{1} << 20;
/// Aliases let a small file describe a huge or endless tree.
constexpr int kDeepestNesting = 16;
constexpr std::size_t kMostNodes = 10'000;

class Flattener {
 public:
  void add(const YAML::Node& map, const std::string& prefix, int depth) {
    if (!map.IsMap()) throw YAML::Exception(map.Mark(), "expected 'key: value'");
    for (const auto& entry : map) {
      const YAML::Mark place = entry.first.Mark();
      if (depth > kDeepestNesting || ++nodes_ > kMostNodes) {
        throw YAML::Exception(place, fmt::format("more than {} levels or {} keys", kDeepestNesting,
                                                 with_commas(kMostNodes)));
      }
      const std::string key = prefix + entry.first.as<std::string>();
      if (entry.second.IsMap()) {
        add(entry.second, key + ".", depth + 1);
      } else if (!options.emplace(key, text_of(entry.second)).second) {
        throw YAML::Exception(place, quote(key) + " is set twice");
      }
    }
  }

  OptionMap options;

 private:
  /// Flink writes a list with semicolons.
  static std::string text_of(const YAML::Node& value) {
    if (value.IsNull()) return "";
    if (!value.IsSequence()) return value.as<std::string>();
    return fmt::to_string(fmt::join(value.as<std::vector<std::string>>(), ";"));
  }

  std::size_t nodes_ = 0;
};

}  // namespace

OptionMap read_config_file(const std::optional<std::string>& path) {
  const char* directory = std::getenv("WEIR_CONF_DIR");
  if (!path && (directory == nullptr || *directory == '\0')) return {};
  std::string file = path ? *path : directory;
  std::error_code ignored;
  if (!path || std::filesystem::is_directory(file, ignored)) file += "/config.yaml";

  std::string text;
  if (const auto error = error_from([&] { text = read_file(file, kLargestFile); })) {
    throw UsageError(error->what());
  }
  try {
    Flattener flattener;
    const YAML::Node root = YAML::Load(text);
    if (!root.IsNull()) flattener.add(root, "", 1);
    return flattener.options;
  } catch (const YAML::Exception& error) {
    throw UsageError(fmt::format("{}:{}:{}: {}", printable(file), error.mark.line + 1,
                                 error.mark.column + 1, printable(error.msg)));
  }
}

}  // namespace weir::cli
