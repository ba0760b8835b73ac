import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HashMap;
import java.util.function.LongFunction;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;

/**
 * The Kafka side of scripts/bench.
 *
 * <pre>
 * Bench BROKER fill TOPIC ROWS PARTITIONS     creates a topic of bids, unless it is there already
 * Bench BROKER fill-nexmark TOPIC EVENTS
 * Bench BROKER create TOPIC
 * Bench BROKER digest TOPIC                   prints the count and the digest of the committed rows
 * Bench BROKER digest-newest TOPIC            the same, of each key's newest row
 * Bench BROKER delete TOPIC                   with the topics that are named TOPIC-something
 * Bench BROKER trickle INPUT SECONDS          these three feed a running job, as Probe describes
 * Bench BROKER latency INPUT OUTPUT SECONDS
 * Bench BROKER kill-and-await INPUT OUTPUT PID
 * </pre>
 */
public final class Bench {
  private static final int PARTITIONS = 4;

  public static void main(String[] arguments) throws Exception {
    var cluster = new Cluster(arguments[0]);
    String topic = arguments[2];
    switch (arguments[1]) {
      case "fill" -> fill(cluster, topic, Long.parseLong(arguments[3]),
          Integer.parseInt(arguments[4]), new Events()::bid);
      case "fill-nexmark" ->
          fill(cluster, topic, Long.parseLong(arguments[3]), PARTITIONS, new Events()::nexmark);
      case "create" -> cluster.createTopic(topic, PARTITIONS);
      case "digest" -> digest(cluster, topic);
      case "digest-newest" -> digestNewest(cluster, topic);
      case "delete" -> cluster.deleteTopics(name -> (name + "-").startsWith(topic + "-"));
      case "trickle" -> {
        new Probe(cluster, topic);
        Thread.sleep(seconds(arguments[3]));
      }
      case "latency" -> new Probe(cluster, topic).printLatency(arguments[3], seconds(arguments[4]));
      case "kill-and-await" -> new Probe(cluster, topic)
          .printRestartTime(arguments[3], ProcessHandle.of(Long.parseLong(arguments[4])).orElseThrow());
      default -> throw new IllegalArgumentException(arguments[1]);
    }
  }

  private static Duration seconds(String number) {
    return Duration.ofSeconds(Long.parseLong(number));
  }

  private static void fill(Cluster cluster, String topic, long rows, int partitions,
      LongFunction<String> generator) throws Exception {
    if (cluster.hasTopic(topic)) {
      if (cluster.endOffsets(topic).values().stream().reduce(0L, Long::sum) == rows) return;
      // An earlier fill was interrupted.
      cluster.deleteTopics(topic::equals);
    }
    cluster.createTopic(topic, partitions);
    try (var writer = cluster.new Writer()) {
      for (long row = 0; row < rows; row++) {
        writer.write(new ProducerRecord<>(topic, (int) (row % partitions), null, generator.apply(row)));
      }
    }
  }

  /** A sum of hashes ignores the order of rows but, unlike XOR, not their repetition. */
  private static void digest(Cluster cluster, String topic) throws Exception {
    var sha256 = MessageDigest.getInstance("SHA-256");
    var total = new Object() {
      long rows;
      long hashes;
    };
    cluster.readAll(topic, IsolationLevel.READ_COMMITTED, record -> {
      total.rows++;
      total.hashes += hash(sha256, record.value());
    });
    print(total.rows, total.hashes);
  }

  private static void digestNewest(Cluster cluster, String topic) throws Exception {
    var sha256 = MessageDigest.getInstance("SHA-256");
    var newest = new HashMap<String, Long>();
    cluster.readAll(topic, IsolationLevel.READ_COMMITTED, record -> {
      if (record.value() == null) {
        newest.remove(record.key());
      } else {
        newest.put(record.key(), hash(sha256, record.value()));
      }
    });
    print(newest.size(), newest.values().stream().reduce(0L, Long::sum));
  }

  private static long hash(MessageDigest sha256, String row) throws Exception {
    return ByteBuffer.wrap(sha256.digest(Json.normalise(Json.parse(row)).getBytes(UTF_8))).getLong();
  }

  private static void print(long rows, long hashes) {
    System.out.printf("%s %016x%n", rows, hashes);
  }
}
