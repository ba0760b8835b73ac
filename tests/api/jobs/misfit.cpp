// Built in several ways that Weir must refuse, before any of it runs.

#include <cstdio>

#include "weir/environment.h"

#ifdef NEEDS_LIBRARY
int from_a_missing_library();
#endif

namespace {

const int kAnnouncement = std::puts("the library ran");

void misfit([[maybe_unused]] weir::Environment& env) {
#ifdef NEEDS_LIBRARY
  env.from_collection<int>({from_a_missing_library()}, "numbers");
#endif
}

}  // namespace

WEIR_JOB(misfit);
