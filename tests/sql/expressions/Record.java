import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;

/** Takes the file that declares table t, then the files of expressions to complete. */
public final class Record {
  private static final String ARROW = " ==> ";
  /** Starting a job is slow, so one job answers for many expressions. */
  private static final int GROUP_SIZE = 12;

  private record Case(int line, String expression, String type) {}

  private static TableEnvironment tables;

  public static void main(String[] arguments) throws Exception {
    var configuration = new Configuration();
    configuration.setString("parallelism.default", "1");
    configuration.setString("table.local-time-zone", "America/New_York");
    for (String key : List.of("jobmanager.bind-host", "jobmanager.rpc.address", "rest.address",
        "rest.bind-address", "taskmanager.bind-host", "taskmanager.host")) {
      configuration.setString(key, "127.0.0.1");
    }
    tables = TableEnvironment.create(configuration);
    tables.executeSql(Files.readString(Path.of(arguments[0])));
    for (int i = 1; i < arguments.length; i++) complete(Path.of(arguments[i]));
    System.exit(0);
  }

  private static void complete(Path file) throws Exception {
    var lines = new ArrayList<>(Files.readAllLines(file));
    var cases = new ArrayList<Case>();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i);
      if (line.isEmpty() || line.startsWith("#") || line.startsWith(" ") || line.contains(ARROW)) {
        continue;
      }
      try {
        var schema = tables.sqlQuery("SELECT " + line + " FROM t").getResolvedSchema();
        var type = schema.getColumnDataTypes().get(0).getLogicalType().copy(true);
        // Weir derives no NOT NULL, at any depth.
        cases.add(new Case(i, line, type.asSummaryString().replace(" NOT NULL", "")));
      } catch (Exception | AssertionError e) {
        lines.set(i, line + ARROW + "refused");
      }
    }
    for (int i = 0; i < cases.size(); i += GROUP_SIZE) {
      answer(cases.subList(i, Math.min(i + GROUP_SIZE, cases.size())), lines);
    }
    Files.write(file, lines);
  }

  private static void answer(List<Case> cases, List<String> lines) {
    String columns = cases.stream()
        .map(c -> "CAST((" + c.expression + ") AS STRING)")
        .collect(Collectors.joining(", "));
    String failure = "refused";
    try (var rows = tables.executeSql("SELECT " + columns + " FROM t").collect()) {
      failure = "fails";
      Row row = rows.next();
      for (int i = 0; i < cases.size(); i++) {
        Case c = cases.get(i);
        String value = row.getField(i) == null ? "NULL" : "'" + row.getField(i) + "'";
        lines.set(c.line, c.expression + ARROW + c.type + ": " + value.replace("\n", "\\n"));
      }
    } catch (Exception | AssertionError e) {
      if (cases.size() == 1) {
        lines.set(cases.get(0).line, cases.get(0).expression + ARROW + failure);
        return;
      }
      int step = (cases.size() + 3) / 4;
      for (int i = 0; i < cases.size(); i += step) {
        answer(cases.subList(i, Math.min(i + step, cases.size())), lines);
      }
    }
  }
}
