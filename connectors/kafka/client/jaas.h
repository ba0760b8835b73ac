#pragma once

#include <string>
#include <string_view>

#include "base/options.h"

namespace weir::kafka {

/// The entry in 'sasl.jaas.config': `a.b.PlainLoginModule required username="x" password="y";`
struct JaasEntry {
  std::string login_module;
  OptionMap options;
};

/// Takes what Kafka's Java client takes. Throws UsageError, whose message continues "the option
/// ..." and gives a position but none of `text`: after a stray quote, any part may be a secret.
JaasEntry parse_jaas(std::string_view text);

}  // namespace weir::kafka
