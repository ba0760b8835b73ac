// Takes the place of base/log.cpp, since a fuzzer would log thousands of lines a second.

#include "base/log.h"

namespace weir::log {

void info(std::string_view /*message*/) {}
void warn(std::string_view /*message*/) {}
void error(std::string_view /*message*/) {}

}  // namespace weir::log
