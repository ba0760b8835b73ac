#pragma once

/// All that a C++ job needs; see docs/cpp.md. Its tests may add weir/testing.h.

#include "weir/codec.h"
#include "weir/data_stream.h"
#include "weir/environment.h"
#include "weir/format.h"
#include "weir/functions.h"
#include "weir/kafka.h"
#include "weir/state.h"
#include "weir/time.h"
