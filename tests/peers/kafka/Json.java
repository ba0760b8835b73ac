import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.util.TreeMap;

/** Compares JSON rows by meaning. */
final class Json {
  private static final JsonMapper MAPPER = JsonMapper.builder()
      .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
      .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
      .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
      .build();

  static JsonNode parse(String text) throws JsonProcessingException {
    return MAPPER.readTree(text);
  }

  /** One text for all spellings of a flat object: any order of fields, and 100.0 or 1E+2. */
  static String normalise(JsonNode row) {
    var fields = new TreeMap<String, String>();
    for (var field : row.properties()) {
      JsonNode value = field.getValue();
      fields.put(field.getKey(), value.isNumber()
          ? value.decimalValue().stripTrailingZeros().toPlainString()
          : value.toString());
    }
    return fields.toString();
  }
}
