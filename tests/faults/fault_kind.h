#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "tests/faults/dice.h"

namespace weir::e2e {

class World;

/// A fault that is in effect.
struct Injected {
  /// Whether Weir has met it. Only such a fault is counted.
  std::function<bool()> has_fired = [] { return true; };
  /// Ends it, as time or a supervisor would. Other faults may still be in effect.
  std::function<void()> end = [] {};
  /// Runs once the jobs have healed, and throws if the fault has left harm of its own kind.
  std::function<void()> check = [] {};
};

/// How a fault goes with others in one step.
enum class Company : std::uint8_t {
  /// It needs healthy jobs and brokers to take aim, so it comes first.
  kLeads,
  /// It can come first, or on top of any other.
  kJoins,
  /// Weir must stop, and the fault plays the operator who reads the message and acts on it.
  kAlone,
};

struct FaultKind {
  std::string_view name;
  Company company;
  /// How often it leads, against the others. Those that take long are rarer.
  int weight;
  Injected (*inject)(World& world, Dice& dice);
};

std::vector<FaultKind> process_faults();
std::vector<FaultKind> kafka_faults();
std::vector<FaultKind> network_faults();
std::vector<FaultKind> storage_faults();
/// These alone suit a world with high availability, and no other.
std::vector<FaultKind> failover_faults();

}  // namespace weir::e2e
