#include "runtime/api/user_code.h"

#include <new>

#include "base/error.h"
#include "base/text.h"
#include "weir/detail/abi.h"

namespace weir::api {

void rethrow_from_user_code(std::string_view prefix) {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;  // No record is to blame, so none may be skipped for it.
  } catch (const abi::TransientError& error) {
    throw TransientError(std::string(prefix) + printable(error.what()));
  } catch (const std::exception& error) {
    throw PermanentError(std::string(prefix) + printable(error.what()));
  } catch (...) {
    throw PermanentError(std::string(prefix) + "it threw something that is not a std::exception");
  }
}

}  // namespace weir::api
