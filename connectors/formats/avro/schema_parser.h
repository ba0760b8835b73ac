#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "connectors/formats/avro/schema.h"

namespace weir::avro {

inline constexpr std::size_t kMaxSchemaBytes = std::size_t{16} << 20;
inline constexpr int kMaxSchemaNesting = 200;

/// `references` are schemas that define named types for it, each after those that it needs.
/// An error gives the place in the schema and the cause.
std::expected<std::shared_ptr<const AvroSchema>, std::string> parse_schema(
    std::string_view text, std::span<const std::string> references = {});

}  // namespace weir::avro
