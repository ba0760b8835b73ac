#include "cli/config_file.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/typography.h"
#include "base/utf8.h"

namespace weir::cli {
namespace {

constexpr std::size_t kLargestFile = std::size_t{1} << 20;
/// Aliases let a small file describe a huge or endless tree.
constexpr int kDeepestNesting = 16;
constexpr std::size_t kMostNodes = 10'000;

constexpr auto kOddSpace = "this has a no-break or invisible space, as web pages do; retype it";

/// The text of a key or a value. To YAML a curly quote or a no-break space is a letter like any
/// other, so this refuses those that were meant as punctuation.
std::string scalar_of(const YAML::Node& node) {
  if (!node.IsScalar()) throw YAML::Exception(node.Mark(), "expected a single value");
  const std::string_view text = node.Scalar();
  const auto fail = [&](const char* cause) { throw YAML::Exception(node.Mark(), cause); };
  if (find_invalid_utf8(text)) fail("this is not UTF-8 text; save the file as UTF-8");
  const bool is_quoted = node.Tag() != "?";
  for (std::size_t at = 0; at < text.size() && !is_quoted; ++at) {
    const std::size_t length = odd_space_length(text.substr(at));
    if (length > 0 && (at == 0 || text[at - 1] == ':' || at + length == text.size()))
      fail(kOddSpace);
  }
  if (!is_quoted && curly_quote_length(text) > 0) {
    fail("this is a curly quote, as word processors write them; use a straight one");
  }
  return node.Scalar();
}

/// The parser's error, or a plainer one if its line has what often leads to that.
YAML::Exception explained(const YAML::ParserException& error, std::string_view text) {
  for (int line = 0; line < error.mark.line && text.contains('\n'); ++line) {
    text.remove_prefix(text.find('\n') + 1);
  }
  const std::string_view line = text.substr(0, text.find('\n'));
  if (line.substr(0, line.find_first_not_of(" \t")).contains('\t')) {
    return {error.mark, "this line is indented with a tab, and YAML allows only spaces"};
  }
  if (line.contains("\u00A0")) return {error.mark, kOddSpace};
  return {error.mark, error.msg};
}

YAML::Node parse(std::string text) {
  // To the parser these are no line ends, so a comment would hide the whole file.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(text);
  } catch (const YAML::ParserException& error) {
    throw explained(error, text);
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() > 1) {
    throw YAML::Exception(documents[1].Mark(),
                          "a second document begins here; the file may have only one");
  }
  return documents.empty() ? YAML::Node() : documents[0];
}

class Flattener {
 public:
  void add(const YAML::Node& map, const std::string& prefix, int depth) {
    if (map.IsScalar()) scalar_of(map);
    if (!map.IsMap()) throw YAML::Exception(map.Mark(), "expected 'key: value'");
    for (const auto& entry : map) {
      const YAML::Mark place = entry.first.Mark();
      if (depth > kDeepestNesting || ++nodes_ > kMostNodes) {
        throw YAML::Exception(place, fmt::format("more than {} levels or {} keys", kDeepestNesting,
                                                 with_commas(kMostNodes)));
      }
      const std::string key = prefix + scalar_of(entry.first);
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
    if (!value.IsSequence()) return scalar_of(value);
    std::vector<std::string> items;
    for (const YAML::Node& item : value) items.push_back(scalar_of(item));
    return fmt::to_string(fmt::join(items, ";"));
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
    const YAML::Node root = parse(text);
    if (!root.IsNull()) flattener.add(root, "", 1);
    return flattener.options;
  } catch (const YAML::Exception& error) {
    throw UsageError(fmt::format("{}:{}:{}: {}", printable(file), error.mark.line + 1,
                                 error.mark.column + 1, printable(error.msg)));
  }
}

}  // namespace weir::cli
