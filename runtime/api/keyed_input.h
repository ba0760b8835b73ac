#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/api/blueprint.h"
#include "runtime/graph/job_graph.h"
#include "state/keyed/states.h"

/// What the keyed operators of a job have in common.
namespace weir::api {

/// "key <signature>"
std::string describe_key(const NodeSpec& spec);

/// Lets state hold the values of `type`.
std::shared_ptr<const StateType> make_state_type(const abi::Type& type);

/// Finds the keys of a keyed subtask's input.
class KeyedInput {
 public:
  /// `edges` must outlive it.
  KeyedInput(const std::vector<Edge>& edges, const OperatorContext& context);

  /// One for each record, until the next call. Throws if a key is not this subtask's.
  std::span<const StateKey> keys_of(std::size_t port, const Batch& batch);

 private:
  const std::vector<Edge>& edges_;
  const KeyGroupRange owned_;
  EncodedKeys encoded_;
  std::vector<StateKey> keys_;
};

}  // namespace weir::api
