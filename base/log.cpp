#include "base/log.h"

#include <cstdio>
#include <memory>
#include <mutex>
#include <utility>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "base/text.h"

namespace weir::log {
namespace {

/// Writes to stderr, and redraws the status line under each message.
class ConsoleSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void set_status_line(std::string line) {
    const std::scoped_lock lock(mutex_);
    redraw("", std::move(line));
  }

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t text;
    formatter_->format(message, text);
    redraw({text.data(), text.size()}, status_line_);
  }
  void flush_() override {}

 private:
  void redraw(std::string_view message, std::string status_line) {
    std::string text = status_line_.empty() ? "" : "\r\x1b[K";
    status_line_ = std::move(status_line);
    text += message;
    text += status_line_;
    // There is nowhere to report that stderr failed.
    (void)std::fwrite(text.data(), 1, text.size(), stderr);
  }

  std::string status_line_;
};

struct Console {
  Console() { logger.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc); }

  std::shared_ptr<ConsoleSink> sink = std::make_shared<ConsoleSink>();
  spdlog::logger logger{"weir", sink};
};

Console& console() {
  static Console instance;
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  const std::string line = printable(message);
  console().logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void info(std::string_view message) { write(spdlog::level::info, message); }
void warn(std::string_view message) { write(spdlog::level::warn, message); }
void error(std::string_view message) { write(spdlog::level::err, message); }

void set_status_line(std::string line) { console().sink->set_status_line(std::move(line)); }

}  // namespace weir::log
