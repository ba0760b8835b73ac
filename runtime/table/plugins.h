#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/options.h"
#include "runtime/table/connector.h"
#include "runtime/table/format.h"

namespace weir {

/// The connectors and formats that a program knows. Filled at start-up, then only read.
class Plugins {
 public:
  void add_connector(const std::string& name, std::unique_ptr<const Connector> connector);
  void add_format(const std::string& name, std::unique_ptr<const Format> format);

  /// The one named by option `key`. Throws OptionError if the option is missing or names none.
  const Connector& connector(const OptionReader& options, std::string_view key) const;
  const Format& format(const OptionReader& options, std::string_view key) const;

 private:
  std::map<std::string, std::unique_ptr<const Connector>, std::less<>> connectors_;
  std::map<std::string, std::unique_ptr<const Format>, std::less<>> formats_;
};

}  // namespace weir
