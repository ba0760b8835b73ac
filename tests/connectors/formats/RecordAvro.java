import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.formats.avro.AvroFormatFactory;
import org.apache.flink.formats.avro.typeutils.AvroSchemaConverter;
import org.apache.flink.formats.json.JsonFormatFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.connector.source.ScanRuntimeProviderContext;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;

/** Fills in the peers' cells of flink_avro.tsv and apache_avro.tsv, whose headers describe them. */
public class RecordAvro {
  public static void main(String[] args) throws Exception {
    rewrite(Path.of(args[0]), RecordAvro::askFlink);
    rewrite(Path.of(args[1]), RecordAvro::askAvro);
  }

  private static void rewrite(Path file, Consumer<String[]> fill) throws Exception {
    List<String> lines = new ArrayList<>();
    for (String line : Files.readAllLines(file)) {
      String[] cells = line.split("\t", -1);
      if (!line.startsWith("#")) fill.accept(cells);
      lines.add(String.join("\t", cells));
    }
    Files.write(file, lines);
  }

  private static void askFlink(String[] cells) {
    String type = "ROW<" + cells[0] + "> NOT NULL";
    DataType row =
        TypeConversions.fromLogicalToDataType(
            LogicalTypeParser.parse(type, RecordAvro.class.getClassLoader()));
    Configuration options = new Configuration();
    options.setString("timestamp_mapping.legacy", cells[1]);
    try {
      var reader =
          new JsonFormatFactory()
              .createDecodingFormat(null, new Configuration())
              .createRuntimeDecoder(ScanRuntimeProviderContext.INSTANCE, row);
      var writer =
          new AvroFormatFactory().createEncodingFormat(null, options).createRuntimeEncoder(null, row);
      reader.open(null);
      writer.open(null);
      List<RowData> rows = new ArrayList<>();
      reader.deserialize(cells[2].getBytes(StandardCharsets.UTF_8), new ListCollector<>(rows));
      cells[3] = HexFormat.of().formatHex(writer.serialize(rows.get(0)));
      boolean legacy = Boolean.parseBoolean(cells[1]);
      cells[4] = AvroSchemaConverter.convertToSchema(row.getLogicalType(), legacy).toString();
    } catch (Exception refusal) {
      throw new IllegalStateException(cells[0], refusal);
    }
  }

  private static void askAvro(String[] cells) {
    try {
      Schema schema = new Schema.Parser().parse(cells[1]);
      Object datum =
          new GenericDatumReader<>(schema)
              .read(null, DecoderFactory.get().jsonDecoder(schema, cells[2]));
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      BinaryEncoder encoder =
          cells[0].equals("blocks")
              ? new EncoderFactory().configureBlockSize(64).blockingBinaryEncoder(bytes, null)
              : EncoderFactory.get().binaryEncoder(bytes, null);
      new GenericDatumWriter<>(schema).write(datum, encoder);
      encoder.flush();
      cells[3] = HexFormat.of().formatHex(bytes.toByteArray());
    } catch (Exception refusal) {
      throw new IllegalStateException(cells[1], refusal);
    }
  }
}
