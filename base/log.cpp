#include "base/log.h"

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <utility>

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "base/log_context.h"
#include "base/text.h"

namespace weir::log {
namespace {

std::atomic<Format> chosen_format = Format::kText;
thread_local ContextPtr thread_context;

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
  Console() { use(Format::kText); }

  void use(Format format) {
    logger.set_pattern(format == Format::kText
                           ? "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v"
                           : R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                       spdlog::pattern_time_type::utc);
  }

  std::shared_ptr<ConsoleSink> sink = std::make_shared<ConsoleSink>();
  spdlog::logger logger{"weir", sink};
};

Console& console() {
  static Console instance;
  return instance;
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string json_fields(const Context* context, std::string_view message) {
  std::string fields = R"("message":)" + json_string(message);
  if (context != nullptr) fields += R"(,"job":)" + json_string(context->job);
  if (context != nullptr && context->subtask) {
    fields += fmt::format(R"(,"operator":{},"subtask":{})", json_string(context->operator_name),
                          *context->subtask);
  }
  return fields;
}

std::string text_line(const Context* context, std::string_view message) {
  if (context != nullptr && context->subtask) {
    return printable(fmt::format("[{}: {}, subtask {}] {}", context->job, context->operator_name,
                                 *context->subtask, message));
  }
  if (context == nullptr || message.contains(quote(context->job))) return printable(message);
  return printable(fmt::format("[{}] {}", context->job, message));
}

void write(spdlog::level::level_enum level, std::string_view message) {
  const std::string line =
      (format() == Format::kText ? text_line : json_fields)(thread_context.get(), message);
  console().logger.log(level, spdlog::string_view_t(line));
}

}  // namespace

void info(std::string_view message) { write(spdlog::level::info, message); }
void warn(std::string_view message) { write(spdlog::level::warn, message); }
void error(std::string_view message) { write(spdlog::level::err, message); }

void set_status_line(std::string line) {
  if (format() == Format::kText) console().sink->set_status_line(std::move(line));
}

void set_format(Format format) {
  chosen_format = format;
  console().use(format);
}

Format format() { return chosen_format; }

ContextPtr current_context() { return thread_context; }

Scope::Scope(ContextPtr context) : outer_(std::exchange(thread_context, std::move(context))) {}

Scope::~Scope() { thread_context = std::move(outer_); }

}  // namespace weir::log
