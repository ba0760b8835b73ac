import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.JsonFormatOptions.MapNullKeyMode;
import org.apache.flink.formats.json.JsonParserRowDataDeserializationSchema;
import org.apache.flink.formats.json.JsonRowDataSerializationSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Rewrites the column of Flink's answers in the given file, whose header describes the columns. */
public class RecordFlink {
  public static void main(String[] args) throws Exception {
    Path file = Path.of(args[0]);
    List<String> lines = new ArrayList<>();
    for (String line : Files.readAllLines(file)) {
      String[] cells = line.split("\t", -1);
      if (!line.startsWith("#")) cells[3] = answer(cells[0], cells[1], cells[2]);
      lines.add(String.join("\t", cells));
    }
    Files.write(file, lines);
  }

  private static String answer(String typeName, String option, String message) throws Exception {
    LogicalType type = LogicalTypeParser.parse(typeName, RecordFlink.class.getClassLoader());
    RowType row = RowType.of(new LogicalType[] {type}, new String[] {"v"});
    TimestampFormat timestamps =
        option.equals("timestamp-format.standard=ISO-8601")
            ? TimestampFormat.ISO_8601
            : TimestampFormat.SQL;
    var reader =
        new JsonParserRowDataDeserializationSchema(
            row,
            InternalTypeInfo.of(row),
            option.equals("fail-on-missing-field=true"),
            option.equals("ignore-parse-errors=true"),
            timestamps);
    var writer =
        new JsonRowDataSerializationSchema(
            row,
            timestamps,
            MapNullKeyMode.FAIL,
            "null",
            !option.equals("encode.decimal-as-plain-number=false"),
            option.equals("encode.ignore-null-fields=true"));
    reader.open(null);
    writer.open(null);

    List<RowData> rows = new ArrayList<>();
    try {
      reader.deserialize(message.getBytes(StandardCharsets.UTF_8), new ListCollector<>(rows));
    } catch (Exception refusal) {
      return "error";
    }
    List<String> written = new ArrayList<>();
    for (RowData each : rows) written.add(new String(writer.serialize(each), StandardCharsets.UTF_8));
    return written.isEmpty() ? "none" : String.join(" ", written);
  }
}
