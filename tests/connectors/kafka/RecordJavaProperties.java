import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.utils.AppInfoParser;

/** Prints the name, type and default of every property of Kafka's Java clients. */
final class RecordJavaProperties {
  public static void main(String[] arguments) {
    Map<String, ConfigDef.ConfigKey> keys = new TreeMap<>();
    for (var client : List.of(
        AdminClientConfig.configDef(), ConsumerConfig.configDef(), ProducerConfig.configDef())) {
      keys.putAll(client.configKeys());
    }
    System.out.println("# The consumer, producer and admin client of Kafka "
        + AppInfoParser.getVersion() + ": name, type, default. Made by record-java-properties.");
    keys.forEach((name, key) -> System.out.println(name + "\t" + key.type + "\t" + defaultOf(key)));
  }

  private static String defaultOf(ConfigDef.ConfigKey key) {
    return !key.hasDefault() || key.defaultValue == null ? "(none)" : text(key.defaultValue);
  }

  private static String text(Object value) {
    return switch (value) {
      case Class<?> type -> type.getName();
      case List<?> list ->
          list.stream().map(RecordJavaProperties::text).collect(Collectors.joining(","));
      default -> value.toString();
    };
  }
}
