#include "runtime/web/page.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace weir {
namespace {

struct PageFile {
  std::string_view name;
  std::string_view content;
};

constexpr auto kFiles = std::to_array<PageFile>({
#include "runtime/web/page_files.inc"
});

std::string content_type_of(std::string_view name) {
  if (name.ends_with(".svg")) return "image/svg+xml";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

}  // namespace

std::optional<http::Response> page_file_for(const http::Request& request) {
  constexpr std::string_view kFolder = "/weir/page/";
  const std::string path = request.path == "/" ? "/weir/page/index.html" : request.path;
  if (!request.only_reads() || !path.starts_with(kFolder)) return std::nullopt;
  const auto* const file = std::ranges::find(kFiles, path.substr(kFolder.size()), &PageFile::name);
  if (file == kFiles.end()) return std::nullopt;
  return http::Response{.body = std::string(file->content),
                        .content_type = content_type_of(file->name)};
}

}  // namespace weir
