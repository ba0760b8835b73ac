#include "base/error.h"

#include <new>

namespace weir {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return PermanentError("out of memory");
  } catch (const std::exception& error) {
    return PermanentError(std::string("internal error: ") + error.what());
  }
}

}  // namespace weir
