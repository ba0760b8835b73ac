#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

/// What the log says of a message besides its text.
namespace weir::log {

enum class Format : std::uint8_t { kText, kJson };

/// For the whole process. It starts with text.
void set_format(Format format);
Format format();

/// On whose behalf a thread works.
struct Context {
  std::string job;
  /// The first operator of a task's chain; empty outside a task.
  std::string operator_name;
  std::optional<std::size_t> subtask;
};
using ContextPtr = std::shared_ptr<const Context>;

/// The calling thread's; null if it works for no job.
ContextPtr current_context();

/// Gives the calling thread a context for as long as it lasts. Fibers share their thread's, so none
/// may be suspended meanwhile.
class Scope {
 public:
  explicit Scope(ContextPtr context);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  ContextPtr outer_;
};

/// `work`, made to run in `context` on whichever thread calls it.
template <typename Work>
auto in_context(ContextPtr context, Work work) {
  return [context = std::move(context), work = std::move(work)] {
    const Scope scope(context);
    work();
  };
}

}  // namespace weir::log
