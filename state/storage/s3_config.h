#pragma once

#include <string>

namespace weir::storage {

/// What is empty comes from where the AWS SDK looks: the environment, ~/.aws, or the machine's
/// role.
struct S3Config {
  /// With its scheme.
  std::string endpoint;
  std::string region;
  bool is_path_style = false;
  std::string access_key;
  std::string secret_key;
};

/// For the whole process. Call it before S3 is first used, and before any other thread starts.
void configure_s3(S3Config config);

}  // namespace weir::storage
