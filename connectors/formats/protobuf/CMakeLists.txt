# Reads schemas, and is all that sees libprotobuf. The rest of this folder is in weir_formats.
weir_library(weir_protobuf_schema UNOPTIMISED
  SOURCES definition.cpp descriptors.cpp message_names.cpp type_places.cpp
  PUBLIC weir_table
  PRIVATE protobuf::libprotobuf)
weir_shares_protobuf_objects(definition.cpp descriptors.cpp message_names.cpp type_places.cpp)
