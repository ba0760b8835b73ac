#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "tests/e2e/harness/process.h"

/// Kafka's brokers and tools as child processes.
namespace weir::e2e {

/// A JVM that starts quickly and has Kafka's jars. `arguments` end with a class and its own.
std::vector<std::string> java(const std::vector<std::string>& arguments);

/// Runs a program to its end, and returns its standard output. Throws if it fails.
std::string output_of(const std::vector<std::string>& arguments,
                      const std::filesystem::path& directory);

/// Writes the settings that scripts/kafka would give this node into `directory`, and leaves the
/// file open. Of two settings of one key the later counts, and the caller must add the listeners
/// and the voters.
std::ofstream begin_broker_properties(const std::filesystem::path& directory, int node, int nodes);

Command broker_command(const std::filesystem::path& directory);

/// Waits until the controller has admitted the broker, and it answers requests.
void await_broker(Process& broker);

}  // namespace weir::e2e
