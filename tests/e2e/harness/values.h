#pragma once

#include "tests/e2e/harness/scenario.h"

namespace weir::e2e {

inline Words values_of(const Records& records) {
  Words values;
  for (const Record& record : records) values.push_back(record.value);
  return values;
}

}  // namespace weir::e2e
