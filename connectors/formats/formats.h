#pragma once

#include "runtime/table/plugins.h"

namespace weir {

/// Registers every format that Weir ships.
void add_formats(Plugins& plugins);

}  // namespace weir
