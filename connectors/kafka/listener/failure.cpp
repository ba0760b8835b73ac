#include "connectors/kafka/listener/failure.h"

#include <cstdlib>
#include <memory>
#include <string>
#include <typeinfo>

#include <cxxabi.h>

#include "connectors/kafka/client/deleter.h"

namespace weir::listener {
namespace {

std::string name_of_current_exception() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "unknown";
  const std::unique_ptr<char, kafka::Deleter<std::free>> name(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr));
  return name ? name.get() : type->name();
}

}  // namespace

Failure failure_of(const std::exception_ptr& thrown, Failure::Stage stage) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return {stage, thrown, name_of_current_exception(), error.what()};
  } catch (...) {
    const std::string type = name_of_current_exception();
    return {stage, thrown, type, "something of type " + type + " was thrown"};
  }
}

}  // namespace weir::listener
