#pragma once

#include "runtime/table/format.h"

namespace weir {

/// A format whose messages may hold any byte, so that they cannot be the lines of a file.
class BinaryFormat : public Format {};

}  // namespace weir
