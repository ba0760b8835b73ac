#pragma once

namespace weir::kafka {

/// Lets a std::unique_ptr own an object of a C library.
template <auto Destroy>
struct Deleter {
  template <typename T>
  void operator()(T* object) const {
    Destroy(object);
  }
};

}  // namespace weir::kafka
