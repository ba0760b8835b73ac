#pragma once

#include "state/storage/file_system.h"

/// What file_system_of() chooses from. Both last as long as the process.
namespace weir::storage {

FileSystem& local_file_system();
FileSystem& s3_file_system();

}  // namespace weir::storage
