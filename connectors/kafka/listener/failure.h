#pragma once

#include <exception>

#include "weir/listener/container.h"

namespace weir::listener {

/// Describes whatever the application's code has thrown.
Failure failure_of(const std::exception_ptr& thrown,
                   Failure::Stage stage = Failure::Stage::kListener);

/// What `work` throws, or null.
template <typename Work>
std::exception_ptr thrown_by(const Work& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace weir::listener
