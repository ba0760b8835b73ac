#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "connectors/kafka/client/cluster.h"

/// Which subtask reads which partition. Subtasks stand for a group's members, in index order.
namespace weir::kafka {

/// Subtasks never hand partitions over while they run, so the two sticky ones are alike.
enum class Assignor : std::uint8_t { kRange, kRoundRobin, kSticky, kCooperativeSticky };

/// As 'partition.assignment.strategy' spells it in short.
std::string to_string(Assignor assignor);

using Owners = std::map<TopicPartition, std::size_t>;

/// Range and round-robin answer as Kafka's Java classes do. The sticky ones make shares that differ
/// by one at most, and take as few partitions from their `previous` owners as that allows.
Owners assign(Assignor assignor, std::vector<TopicPartition> partitions, std::size_t subtasks,
              const Owners& previous = {});

/// How many partitions each subtask has.
std::vector<std::size_t> share_sizes(const Owners& owners, std::size_t subtasks);

/// The subtasks, in the order in which they take the partitions that a topic gains. Empty for
/// range, under which each topic carries on where its own runs left off.
std::vector<std::size_t> turns_after(Assignor assignor, const Owners& owners, std::size_t subtasks);

/// The subtask that reads a partition that was not among those of `assigned`. Every subtask works
/// this out alone, so it must not depend on what else has been found, or when.
std::size_t owner_of_new_partition(const TopicPartition& partition,
                                   const std::vector<TopicInfo>& assigned,
                                   const std::vector<std::size_t>& turns, std::size_t subtasks);

}  // namespace weir::kafka
