#include "connectors/kafka/source/kept_record.h"

#include "base/nullable_bytes.h"
#include "runtime/data/byte_reader.h"

namespace weir::kafka {

void keep_record(const RecordRun& run, std::size_t record, ByteBuffer& out) {
  const std::size_t index = run.first + record;
  out.append_raw(run.partition.partition);
  out.append_raw(run.offset(record));
  out.append_raw(run.fetched.timestamp(index));
  append_nullable_bytes(run.fetched.timestamp_type(index), out);
  append_nullable_bytes(run.partition.topic, out);
  append_nullable_bytes(run.keys()[record], out);
  append_nullable_bytes(run.values()[record], out);
  // The client cannot give unreadable headers in any form, so such a record is kept without them.
  (void)error_from([&] { run.fetched.append_headers(index, out); });
}

KeptRecord read_kept_record(std::string_view bytes) {
  KeptRecord record;
  ByteReader numbers(bytes, "a dead letter");
  record.original.partition.partition = numbers.number<std::int32_t>();
  record.original.offset = numbers.number<Offset>();
  if (const auto timestamp = numbers.number<std::int64_t>(); timestamp >= 0) {
    record.original.timestamp = timestamp;
  }
  NullableBytesReader parts(numbers.rest());
  record.original.timestamp_type = parts.next();
  record.original.partition.topic = parts.next();
  record.key = parts.next();
  record.value = parts.next();
  record.headers = parts.rest();
  return record;
}

}  // namespace weir::kafka
