// Comes before all else in the sources named to weir_shares_protobuf_objects() in Targets.cmake.
#pragma once

#include <absl/base/config.h>

#undef ABSL_HAVE_THREAD_SANITIZER
