#pragma once

#include <chrono>

namespace weir::e2e {

class World;

/// Lets the jobs run without faults, and prints what the Weir cluster uses in each quarter of the
/// time. Returns whether every measure was flat from the second quarter on.
bool soak(World& world, std::chrono::minutes duration);

}  // namespace weir::e2e
