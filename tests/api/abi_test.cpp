#include "weir/detail/abi.h"

#include <array>
#include <bit>
#include <cstddef>

#include <gtest/gtest.h>

namespace weir::abi {
namespace {

/// In the Itanium C++ ABI, a pointer to a virtual function starts with its offset in the table.
template <typename... Functions>
bool fill_slots_from(std::size_t slot, Functions... functions) {
  return ((std::bit_cast<std::array<std::size_t, 2>>(functions)[0] / sizeof(void*) == slot++) &&
          ...);
}

// Jobs that are built already rely on all of this. A later version may only extend these lists.
TEST(Abi, KeepsTheLayoutOfVersion1) {
  EXPECT_TRUE(fill_slots_from(2, &Records::value_type, &Records::append, &Records::footprint,
                              &Records::encode, &Records::decode));
  EXPECT_TRUE(fill_slots_from(2, &Type::id, &Type::signature, &Type::make_records, &Type::slot_size,
                              &Type::construct, &Type::destroy, &Type::heap_bytes, &Type::encode,
                              &Type::decode));
  EXPECT_TRUE(fill_slots_from(2, &KeySelector::key_type, &KeySelector::encode));
  EXPECT_TRUE(fill_slots_from(2, &TimestampAssigner::assign));
  EXPECT_TRUE(fill_slots_from(0, &KeyedState::declare, &KeyedState::key, &KeyedState::find,
                              &KeyedState::update, &KeyedState::overwrite, &KeyedState::erase,
                              &KeyedState::clear, &KeyedState::for_each, &KeyedState::set_timer,
                              &KeyedState::erase_timer));
  EXPECT_TRUE(fill_slots_from(0, &Host::subtask, &Host::parallelism, &Host::attempt,
                              &Host::is_cancelled, &Host::watermark, &Host::processing_time,
                              &Host::emit));
  EXPECT_TRUE(
      fill_slots_from(2, &Function::clone, &Function::open, &Function::close, &Function::flush));
  EXPECT_TRUE(
      fill_slots_from(6, &Processor::declare_state, &Processor::process, &Processor::on_timer));
  EXPECT_TRUE(fill_slots_from(6, &WindowFunction::slot_type, &WindowFunction::add,
                              &WindowFunction::merge, &WindowFunction::gather,
                              &WindowFunction::fire));
  EXPECT_TRUE(fill_slots_from(6, &SourceFunction::create_splits, &SourceFunction::add_split,
                              &SourceFunction::save_split, &SourceFunction::read,
                              &SourceFunction::gathered));
  EXPECT_TRUE(fill_slots_from(6, &SinkFunction::write, &SinkFunction::prepare,
                              &SinkFunction::commit, &SinkFunction::abort));
  EXPECT_TRUE(fill_slots_from(6, &KafkaDeserializer::deserialize));
  EXPECT_TRUE(fill_slots_from(6, &KafkaSerializer::serialize));
  EXPECT_TRUE(fill_slots_from(6, &KafkaPartitioner::partition));
  EXPECT_TRUE(fill_slots_from(0, &KafkaWriter::write, &KafkaWriter::write_with_metadata));
  EXPECT_TRUE(fill_slots_from(0, &Graph::add_node, &Graph::set_option,
                              &Graph::set_timestamp_assigner, &Graph::add_input, &Graph::configure,
                              &Graph::arguments, &Graph::parameter, &Graph::set_output_type));
  EXPECT_TRUE(fill_slots_from(
      2, &Harness::graph, &Harness::send, &Harness::send_watermark, &Harness::set_processing_time,
      &Harness::end_input, &Harness::snapshot, &Harness::complete_checkpoint, &Harness::restore));

  EXPECT_EQ(sizeof(JobPart), 16);
  EXPECT_EQ(sizeof(Records), 40);
  EXPECT_EQ(sizeof(BuildNote), 32);
  EXPECT_EQ(offsetof(KafkaRecord, value), 64);
  EXPECT_EQ(offsetof(KafkaRecord, headers), 88);
}

}  // namespace
}  // namespace weir::abi
