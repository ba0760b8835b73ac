#include "cli/standby.h"

#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <unistd.h>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/verbs.h"

namespace weir::cli {
namespace {

constexpr Duration kLookInterval{250};
constexpr std::size_t kLongestCommandLine = std::size_t{8} << 20;

void execute_own_command() {
  for (const std::string& name : list_directory("/proc/self/fd")) {
    const auto descriptor = static_cast<int>(parse_integer(name).value_or(0));
    if (descriptor > STDERR_FILENO) (void)::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  std::string words = read_file("/proc/self/cmdline", kLongestCommandLine);
  std::vector<char*> arguments;
  for (std::size_t at = 0; at < words.size(); at = words.find('\0', at) + 1) {
    arguments.push_back(&words[at]);
  }
  arguments.push_back(nullptr);
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  ::execv(program.c_str(), arguments.data());
  fail_on_file("run", program);
}

}  // namespace

std::unique_ptr<Leadership> Standby::await_election(const std::shared_future<void>& stop) {
  for (Duration pause{0}; stop.wait_for(pause) != std::future_status::ready;
       pause = kLookInterval) {
    std::unique_ptr<Leadership> won;
    const std::optional<Error> error = error_from([&] {
      const auto [is_taken, leader] = election_.standing();
      if (!is_taken) won = election_.run_for_leader(start_over);
      note(leader, leader ? "Standing by for the JobManager at " + leader->rest.to_string() : "");
    });
    if (won) return won;
    if (error) note(std::nullopt, fmt::format("Standing by, and {}", error->what()));
  }
  return nullptr;
}

void Standby::note(const std::optional<LeaderAddresses>& leader, const std::string& news) {
  if (news != std::exchange(last_news_, news) && !news.empty()) {
    leader ? log::info(news) : log::warn(news);
  }
  const std::scoped_lock lock(mutex_);
  leader_ = leader.transform([](const LeaderAddresses& addresses) { return addresses.rest; });
}

std::optional<Address> Standby::leaders_rest_address() const {
  const std::scoped_lock lock(mutex_);
  return leader_;
}

void start_over(const std::string& reason) {
  // Other callers wait here for the end.
  static std::mutex first;
  const std::scoped_lock lock(first);
  log::warn(fmt::format("This JobManager no longer leads: {}. Starting over as a standby", reason));
  if (const auto error = error_from(execute_own_command)) log::error(error->what());
  std::_Exit(kExitFailed);
}

}  // namespace weir::cli
