#include "base/file_error.h"

#include <system_error>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace weir {

void fail_on_file(std::string_view action, const std::string& path, int code) {
  const bool may_pass = code == ENOSPC || code == EDQUOT || code == EIO || code == ESTALE;
  throw Error(may_pass ? ErrorKind::kTransient : ErrorKind::kPermanent,
              fmt::format("cannot {} {}: {}", action, quote(path, path.size()),
                          std::generic_category().message(code)));
}

}  // namespace weir
