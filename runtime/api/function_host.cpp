#include "runtime/api/function_host.h"

#include <fmt/format.h>

#include "base/text.h"
#include "runtime/api/record_batch.h"

namespace weir::api {

void FunctionHost::emit(std::string_view side_output, std::unique_ptr<abi::Records> records) {
  serve([&] {
    if (!side_output.empty()) {
      check_type(side_output, *records);
      return out_->emit_to(side_output, std::make_shared<RecordBatch>(std::move(records)));
    }
    emitted_ += records->timestamps.size();
    if (emitter_) return emitter_(std::move(records));
    out_->emit(std::make_shared<RecordBatch>(std::move(records)));
  });
}

/// The compiler cannot tell that two tags with one name are meant to be the same.
void FunctionHost::check_type(std::string_view side_output, const abi::Records& records) const {
  const auto [first, last] = spec_.side_outputs.equal_range(side_output);
  for (auto reader = first; reader != last; ++reader) {
    if (reader->second->id() == records.value_type()) continue;
    throw PermanentError(
        fmt::format("it writes another type to side output {} than the {} that is read from it",
                    quote(side_output), reader->second->signature()));
  }
}

}  // namespace weir::api
