#include "connectors/formats/json/indexer.h"

#include <algorithm>
#include <bit>
#include <new>

#include <fmt/format.h>
#include <simdjson.h>

#include "base/error.h"

namespace weir::json {
namespace {

static_assert(Indexer::kPadding >= simdjson::SIMDJSON_PADDING);

void check(simdjson::error_code error) {
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS) {
    throw PermanentError(fmt::format("cannot read JSON: {}", simdjson::error_message(error)));
  }
}

}  // namespace

Indexer::Indexer() {
  check(simdjson::get_active_implementation()->create_dom_parser_implementation(
      /*capacity=*/0, simdjson::DEFAULT_MAX_DEPTH, kernel_));
}

Indexer::~Indexer() = default;

bool Indexer::index(std::string_view text) {
  // The index takes four bytes for each, so a large text gets little room to spare.
  constexpr std::size_t kMostSpare = 1 << 20;
  if (text.size() > kernel_->capacity()) {
    check(kernel_->set_capacity(std::min(std::bit_ceil(text.size()), text.size() + kMostSpare)));
  }
  return kernel_->stage1(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(),
                         simdjson::stage1_mode::regular) == simdjson::SUCCESS;
}

const std::uint32_t* Indexer::token_starts() const { return kernel_->structural_indexes.get(); }

char* Indexer::unescape(const char* content, char* out, LoneSurrogates lone_surrogates) const {
  return reinterpret_cast<char*>(kernel_->parse_string(
      reinterpret_cast<const std::uint8_t*>(content), reinterpret_cast<std::uint8_t*>(out),
      lone_surrogates == LoneSurrogates::kReplace));
}

}  // namespace weir::json
