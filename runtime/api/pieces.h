#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The state of a subtask of a job's own source or sink: a list of byte strings. See docs/cpp.md.
namespace weir::api {

std::string encode_pieces(const std::vector<std::string>& pieces);

/// No bytes are no pieces. Throws PermanentError.
std::vector<std::string> decode_pieces(std::string_view bytes);

}  // namespace weir::api
