#include "connectors/formats/formats.h"

#include "connectors/formats/avro/avro_format.h"
#include "connectors/formats/csv/csv_format.h"
#include "connectors/formats/debezium/debezium_format.h"
#include "connectors/formats/json/json_format.h"
#include "connectors/formats/protobuf/protobuf_format.h"
#include "connectors/formats/raw/raw_format.h"

namespace weir {

void add_formats(Plugins& plugins) {
  plugins.add_format("avro", avro::make_format());
  plugins.add_format("avro-confluent", avro::make_confluent_format());
  plugins.add_format("csv", csv::make_format());
  plugins.add_format("debezium-json", debezium::make_format());
  plugins.add_format("json", json::make_format());
  plugins.add_format("protobuf", protobuf::make_format());
  plugins.add_format("raw", raw::make_format());
}

}  // namespace weir
