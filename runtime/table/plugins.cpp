#include "runtime/table/plugins.h"

#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace weir {
namespace {

template <typename Map>
const auto& find_plugin(const Map& plugins, std::string_view kind, const OptionReader& options,
                        std::string_view key) {
  const std::string name = options.required(key);
  if (const auto found = plugins.find(name); found != plugins.end()) return *found->second;
  std::vector<std::string> names;
  names.reserve(plugins.size());
  for (const auto& entry : plugins) names.push_back(entry.first);
  options.fail(key,
               fmt::format("names the {} {}, which Weir does not have yet; it has '{}'{}", kind,
                           quote(name), fmt::join(names, "', '"), did_you_mean(name, names)));
}

}  // namespace

void Plugins::add_connector(const std::string& name, std::unique_ptr<const Connector> connector) {
  connectors_[name] = std::move(connector);
}

void Plugins::add_format(const std::string& name, std::unique_ptr<const Format> format) {
  formats_[name] = std::move(format);
}

const Connector& Plugins::connector(const OptionReader& options, std::string_view key) const {
  return find_plugin(connectors_, "connector", options, key);
}

const Format& Plugins::format(const OptionReader& options, std::string_view key) const {
  return find_plugin(formats_, "format", options, key);
}

}  // namespace weir
