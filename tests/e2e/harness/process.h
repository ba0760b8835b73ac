#pragma once

#include <functional>
#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

#include "tests/e2e/harness/descriptor.h"

namespace weir::e2e {

/// The path of the program under test.
std::string weir_program();

struct Command {
  /// The first is the program: a path, or a name on PATH.
  std::vector<std::string> arguments;
  /// NAME=VALUE, on top of the test's own environment.
  std::vector<std::string> environment;
  std::string directory;
  std::string input;
  /// Makes standard error a pseudo-terminal.
  bool on_terminal = false;
};

/// A child process with its output captured. It is killed with this object, or when the thread
/// that started it ends in any way.
class Process {
 public:
  /// The status of a process that SIGKILL ended.
  static constexpr int kKilled = 137;

  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  const std::string& command_line() const { return command_line_; }
  pid_t pid() const { return pid_; }
  /// Standard output so far.
  std::string output() const;
  /// Standard error so far.
  std::string log();
  bool is_alive();

  void signal(int number);
  /// Sends SIGSTOP, and returns once the process is frozen.
  void pause();
  void resume();

  /// Waits for the end. The status is a shell's: 128 plus the number of a fatal signal.
  int wait();
  /// SIGTERM, then wait().
  int stop();
  /// SIGKILL, then wait(). Throws if the process had ended by itself.
  void kill();

  /// Like wait_until(), but gives up as soon as the process ends.
  void await(const std::string& what, const std::function<bool()>& condition);
  void await_log(const std::string& text);

 private:
  std::string command_line_;
  Descriptor output_;
  /// A file in memory, or the reading end of the terminal.
  Descriptor log_;
  bool on_terminal_;
  std::string terminal_text_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace weir::e2e
