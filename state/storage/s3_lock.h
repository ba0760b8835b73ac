#pragma once

#include <memory>
#include <string>

#include "state/storage/file_system.h"

namespace weir::storage {

/// As FileSystem::lock(). S3 cannot tell that a holder has died, so a newcomer writes its own name
/// into the lock, and a live holder soon writes its name back. After a crash this takes three
/// seconds. Throws PermanentError if the server ignores conditions on writes.
std::unique_ptr<Lock> lock_on_s3(const std::string& location, Taking taking);

}  // namespace weir::storage
