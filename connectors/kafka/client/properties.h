#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/options.h"

namespace weir::kafka {

/// A client's configuration, under librdkafka's names but for Java's key stores, which a client
/// opens as it starts. It may hold secrets.
using Properties = OptionMap;

/// Reads the options under `prefix`, which may have the Java client's names or librdkafka's.
/// Those that a source or a sink interprets itself, such as 'group.id', are left out. Contacts
/// nothing and reads no file. Throws OptionError.
Properties client_properties(const OptionMap& options, std::string_view prefix, Notices& notices);

/// The value of a numeric property, if it is set.
std::optional<std::int64_t> number_in(const Properties& properties, std::string_view name);
/// Empty if it is not set.
std::string text_in(const Properties& properties, std::string_view name);

}  // namespace weir::kafka
