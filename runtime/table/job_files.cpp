#include "runtime/table/job_files.h"

#include <cstddef>
#include <utility>

#include "base/file.h"

namespace weir {
namespace {

constexpr std::size_t kLargestFile = std::size_t{64} << 20;

thread_local JobFileReader current_reader;

}  // namespace

JobFileScope::JobFileScope(JobFileReader reader)
    : outer_(std::exchange(current_reader, std::move(reader))) {}

JobFileScope::~JobFileScope() { current_reader = std::move(outer_); }

std::optional<std::string> read_job_file(const std::string& path) {
  return current_reader ? current_reader(path) : read_local_job_file(path);
}

std::optional<std::string> read_local_job_file(const std::string& path) {
  if (!path_exists(path)) return std::nullopt;
  return read_file(path, kLargestFile);
}

}  // namespace weir
