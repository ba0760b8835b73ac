#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "runtime/metrics/metrics.h"
#include "runtime/table/plugins.h"
#include "sql/compile.h"
#include "tests/sql/memory_connector.h"

namespace weir::sql {

/// Compiles scripts named job.sql, and runs them on the calling thread over topics in memory. The
/// memory connector answers to 'memory' and to 'kafka'.
class Harness {
 public:
  Harness();

  Job compile(const std::string& text) const;
  /// Returns the message of the RowError that stops the job, after the origin of its row; or "".
  std::string run(const std::string& text);

  /// The whole message of the UsageError from compiling; "" if there is none.
  std::string error(const std::string& text) const;
  /// The first line of that, without the file's name.
  std::string cause(const std::string& text) const;

  /// weir_records_filtered_total of a node.
  std::uint64_t filtered(const std::string& node);

  Topics topics;
  OptionMap variables;
  OptionMap defaults = {{"table.local-time-zone", "UTC"}};
  OptionMap overrides;
  /// Those that reached the end of a chain.
  std::vector<Watermark> watermarks;

 private:
  Plugins plugins_;
  MetricRegistry metrics_;
};

std::string read_file(const std::string& path);

/// Runs `work` on a thread whose stack is as small as a fiber's.
void on_small_stack(const std::function<void()>& work);

}  // namespace weir::sql
