#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace weir {

/// Whether an operator can take over state that was saved with another signature (see Node). The
/// parts of a signature are separated by ';'. Only parts that start with "state " may be new: each
/// stands for a state that starts empty.
inline bool can_take_over(const std::string& saved, const std::string& signature) {
  const std::vector<std::string> saved_parts = split_list(saved, ';');
  std::vector<std::string> parts = split_list(signature, ';');
  std::erase_if(parts, [&](const std::string& part) {
    return part.starts_with("state ") && !std::ranges::contains(saved_parts, part);
  });
  return parts == saved_parts;
}

}  // namespace weir
