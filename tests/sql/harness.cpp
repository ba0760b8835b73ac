#include "tests/sql/harness.h"

#include <fstream>
#include <future>
#include <memory>
#include <pthread.h>
#include <sstream>
#include <stdexcept>

#include "connectors/formats/formats.h"
#include "runtime/data/row_batch.h"
#include "runtime/metrics/names.h"
#include "state/keyed/state_resources.h"

namespace weir::sql {
namespace {

/// An operator, and the output that leads to its readers.
struct Step final : Output {
  void emit(const BatchPtr& batch) override {
    for (Step* reader : readers) {
      try {
        reader->instance->process(batch, *reader);
      } catch (const RowError& error) {
        throw PermanentError(batch->origin_of(error.row()) + ": " + error.what());
      }
    }
  }
  void emit_watermark(Watermark watermark) override {
    if (readers.empty()) watermarks->push_back(watermark);
    for (Step* reader : readers) reader->instance->on_watermark(watermark, *reader);
  }
  void emit_to(std::string_view /*tag*/, const BatchPtr& /*batch*/) override {}
  void mark_idle() override {}

  std::unique_ptr<Operator> instance;
  std::vector<Step*> readers;
  std::vector<Watermark>* watermarks = nullptr;
};

}  // namespace

Harness::Harness() {
  add_formats(plugins_);
  plugins_.add_connector("memory", make_memory_connector(topics));
  plugins_.add_connector("kafka", make_memory_connector(topics));
}

Job Harness::compile(const std::string& text) const {
  return sql::compile(
      {.file_name = "job.sql",
       .text = text,
       .variable = [&](const std::string& name) { return OptionReader(variables).text(name); },
       .defaults = defaults,
       .overrides = overrides},
      plugins_);
}

std::string Harness::run(const std::string& text) {
  const Job job = compile(text);
  const std::vector<Node>& nodes = job.graph.nodes();
  std::vector<Step> steps(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    steps[i].instance =
        nodes[i].factory->create({.metrics = MetricGroup(metrics_, {{"operator", nodes[i].name}}),
                                  .state_resources = make_state_resources({})});
    steps[i].watermarks = &watermarks;
    for (const Edge& edge : nodes[i].inputs) steps[edge.node].readers.push_back(&steps[i]);
  }
  try {
    for (Step& step : steps) {
      if (auto* source = dynamic_cast<Source*>(step.instance.get())) source->poll(step);
    }
  } catch (const PermanentError& error) {
    return error.what();
  }
  return "";
}

std::string Harness::error(const std::string& text) const {
  try {
    compile(text);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

std::string Harness::cause(const std::string& text) const {
  std::string message = error(text);
  if (message.starts_with("job.sql:")) message.erase(0, message.find(':') + 1);
  return message.substr(0, message.find('\n'));
}

std::uint64_t Harness::filtered(const std::string& node) {
  return metrics_.counter(metric::kRecordsFiltered, {{"operator", node}}).value();
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void on_small_stack(const std::function<void()>& work) {
#if defined(__SANITIZE_ADDRESS__) || !defined(NDEBUG)
  constexpr std::size_t kStackBytes = std::size_t{8} << 20U;
#else
  constexpr std::size_t kStackBytes = std::size_t{1} << 20U;
#endif
  std::packaged_task<void()> task(work);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const auto start = [](void* argument) -> void* {
    (*static_cast<std::packaged_task<void()>*>(argument))();
    return nullptr;
  };
  const int failure = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (failure != 0) throw std::runtime_error("cannot start a thread");
  pthread_join(thread, nullptr);
  task.get_future().get();
}

}  // namespace weir::sql
