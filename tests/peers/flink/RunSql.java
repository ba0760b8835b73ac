import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.table.api.ResultKind;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs a SQL file on a Flink cluster inside this process. scripts/flink has the manual. */
public final class RunSql {
  static final List<String> ADDRESS_KEYS = List.of(
      "jobmanager.bind-host", "jobmanager.rpc.address", "rest.address", "rest.bind-address",
      "taskmanager.bind-host", "taskmanager.host");

  /** Once this file exists, the job is stopped with a savepoint beside it. Null for never. */
  private static Path stopFile;

  public static void main(String[] arguments) {
    SqlScript script;
    try {
      script = load(arguments);
    } catch (IllegalArgumentException | IOException e) {
      System.err.println("flink: " + (e instanceof IOException ? e : e.getMessage()));
      System.exit(2);
      return;
    }
    // Flink's threads would keep the process alive.
    System.exit(run(script) ? 0 : 1);
  }

  /** Reads the file that the arguments name. Their settings replace the file's, as in Weir. */
  private static SqlScript load(String[] arguments) throws IOException {
    var settings = new HashMap<String, String>();
    var variables = new HashMap<>(System.getenv());
    Path file = null;
    for (var rest = List.of(arguments).iterator(); rest.hasNext(); ) {
      String argument = rest.next();
      if (!argument.startsWith("-") && file == null) {
        file = Path.of(argument);
        continue;
      }
      String value = rest.hasNext() ? rest.next() : "";
      switch (argument) {
        case "-p" -> settings.put("parallelism.default", value);
        case "-D" -> putPair(settings, argument, value);
        case "--stop-when" -> stopFile = Path.of(value);
        case "--var" -> putPair(variables, argument, value);
        default -> throw new IllegalArgumentException("unknown argument '" + argument + "'");
      }
    }
    if (file == null) throw new IllegalArgumentException("expected a SQL file");
    var script = SqlScript.parse(Files.readString(file), variables::get);
    script.settings().putAll(settings);
    return script;
  }

  private static void putPair(Map<String, String> map, String flag, String pair) {
    String[] parts = pair.split("=", 2);
    if (parts.length != 2) {
      throw new IllegalArgumentException(flag + " takes NAME=VALUE, not '" + pair + "'");
    }
    map.put(parts[0], parts[1]);
  }

  private static boolean run(SqlScript script) {
    var configuration = new Configuration();
    configuration.setString("parallelism.default", "1");
    // With checkpoints on, Flink would retry a failing job for ever.
    configuration.setString("restart-strategy.type", "none");
    ADDRESS_KEYS.forEach(key -> configuration.setString(key, "127.0.0.1"));
    script.settings().forEach(configuration::setString);
    var tables = TableEnvironment.create(configuration);
    for (String statement : script.statements()) {
      try {
        finish(statement, tables.executeSql(statement));
      } catch (Exception e) {
        System.err.println("flink: this statement failed:\n" + statement);
        for (Throwable cause = e; cause != null; cause = cause.getCause()) {
          System.err.println("  because of " + cause);
        }
        return false;
      }
    }
    return true;
  }

  private static void finish(String statement, TableResult result) throws Exception {
    boolean writes = statement.matches("(?is)(INSERT|EXECUTE|CREATE)\\b.*");
    if (stopFile != null && result.getJobClient().isPresent()) {
      var job = result.getJobClient().get();
      while (!Files.exists(stopFile) && !job.getJobExecutionResult().isDone()) Thread.sleep(100);
      String directory = stopFile.toAbsolutePath().getParent().toUri().toString();
      System.out.println(job.stopWithSavepoint(false, directory, SavepointFormatType.CANONICAL).get());
      job.getJobExecutionResult().get();
      return;
    }
    if (writes || result.getResultKind() != ResultKind.SUCCESS_WITH_CONTENT) {
      result.await();
      return;
    }
    try (var rows = result.collect()) {
      rows.forEachRemaining(System.out::println);
    }
  }
}
