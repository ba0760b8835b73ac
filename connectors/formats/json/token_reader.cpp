#include "connectors/formats/json/token_reader.h"

namespace weir::json {

bool TokenReader::walk(Cursor& cursor, int depth, ByteBuffer* copy) {
  const auto pass = [&](char punctuation) {
    if (!cursor.take(punctuation)) return false;
    if (copy != nullptr) copy->push_back(punctuation);
    return true;
  };
  const bool is_object = pass('{');
  if (!is_object && !pass('[')) return walk_scalar(cursor, copy);
  if (depth >= kMaxNesting) return false;
  const char closer = is_object ? '}' : ']';
  if (pass(closer)) return true;
  do {
    if (is_object && !(cursor.peek() == '"' && walk_scalar(cursor, copy) && pass(':'))) {
      return false;
    }
    if (!walk(cursor, depth + 1, copy)) return false;
  } while (pass(','));
  return pass(closer);
}

bool TokenReader::walk_scalar(Cursor& cursor, ByteBuffer* copy) {
  Token token;
  if (!read_scalar(cursor, token)) return false;
  if (copy != nullptr) append_compact(*copy, token);
  return true;
}

}  // namespace weir::json
