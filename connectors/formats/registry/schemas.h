#pragma once

#include <string>
#include <vector>

namespace weir::registry {

/// What a registry holds under an id.
struct StoredSchema {
  /// "AVRO", "PROTOBUF" or "JSON".
  std::string type;
  std::string text;
  /// The texts of the schemas that it refers to, each after those that it refers to itself.
  std::vector<std::string> references;
};

/// What a sink writes.
struct OwnSchema {
  std::string subject;
  std::string type;
  std::string text;
  /// For an import, what its importer calls it.
  std::string name;
  /// These are registered first.
  std::vector<OwnSchema> imports;
};

}  // namespace weir::registry
