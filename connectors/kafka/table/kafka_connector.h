#pragma once

#include "runtime/table/plugins.h"

namespace weir::kafka {

/// Adds the table connector 'kafka'.
void add_connector(Plugins& plugins);

}  // namespace weir::kafka
