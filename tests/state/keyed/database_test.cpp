#include "state/keyed/database.h"

#include <gtest/gtest.h>
#include <rocksdb/advanced_cache.h>
#include <rocksdb/table.h>

#include "state/keyed/database_environment.h"
#include "tests/support/scratch_directory.h"

namespace weir::keyed {
namespace {

TEST(Database, TablesThatAreMergedAwayLeaveNothingInTheBlockCache) {
  constexpr int kTables = 600;
  const test::ScratchDirectory directory;
  const auto environment = make_database_environment(std::size_t{64} << 20);
  const auto database = make_database(environment, directory.path() + "/state", {});
  for (int table = 0; table < kTables; ++table) {
    Changes changes;
    changes.put([](ByteBuffer& key) { key.append("key"); },
                [&](ByteBuffer& value) { value.append(std::to_string(table)); });
    database->write(std::move(changes));
  }
  const auto* tables =
      environment->options().table_factory->GetOptions<rocksdb::BlockBasedTableOptions>();
  EXPECT_LT(tables->block_cache->GetOccupancyCount(), kTables / 4U);
}

}  // namespace
}  // namespace weir::keyed
