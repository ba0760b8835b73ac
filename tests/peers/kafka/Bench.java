import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;

/**
 * The Kafka side of scripts/bench.
 *
 * <pre>
 * Bench BROKER fill TOPIC ROWS   creates the input, unless it is there already
 * Bench BROKER create TOPIC
 * Bench BROKER digest TOPIC      prints the count and the digest of the committed rows
 * Bench BROKER delete TOPIC      with the topics that are named TOPIC-something
 * </pre>
 */
public final class Bench {
  private static final int PARTITIONS = 4;
  private static final List<String> CHANNELS = List.of("Google", "Facebook", "Baidu", "Apple");
  private static final Instant START = Instant.ofEpochSecond(1_700_000_000);
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").withZone(ZoneOffset.UTC);

  public static void main(String[] arguments) throws Exception {
    var cluster = new Cluster(arguments[0]);
    String topic = arguments[2];
    switch (arguments[1]) {
      case "fill" -> fill(cluster, topic, Long.parseLong(arguments[3]));
      case "create" -> cluster.createTopic(topic, PARTITIONS);
      case "digest" -> digest(cluster, topic);
      case "delete" -> cluster.deleteTopics(name -> (name + "-").startsWith(topic + "-"));
      default -> throw new IllegalArgumentException(arguments[1]);
    }
  }

  private static void fill(Cluster cluster, String topic, long rows) throws Exception {
    if (cluster.hasTopic(topic)) {
      if (cluster.endOffsets(topic).values().stream().reduce(0L, Long::sum) == rows) return;
      // An earlier fill was interrupted.
      cluster.deleteTopics(topic::equals);
    }
    cluster.createTopic(topic, PARTITIONS);
    var random = new SplittableRandom(7);
    try (var writer = cluster.new Writer()) {
      for (long row = 0; row < rows; row++) {
        writer.write(new ProducerRecord<>(topic, (int) (row % PARTITIONS), null, bid(row, random)));
      }
    }
  }

  /** A bid in the manner of Nexmark: half go to a hot auction, and 10,000 make a second. */
  private static String bid(long row, SplittableRandom random) {
    long newest = 1000 + row / 15;
    long auction = random.nextInt(2) == 0 ? newest / 100 * 100 : newest - random.nextInt(100);
    long bidder = 1000 + random.nextLong(1 + row / 46);
    var extra = new char[48 + random.nextInt(24)];
    for (int i = 0; i < extra.length; i++) extra[i] = (char) ('a' + random.nextInt(26));
    return "{\"auction\":" + auction
        + ",\"bidder\":" + bidder
        + ",\"price\":" + (100 + random.nextInt(1_000_000))
        + ",\"channel\":\"" + CHANNELS.get(random.nextInt(CHANNELS.size()))
        + "\",\"url\":\"https://shop.example/item/" + random.nextInt(100_000) + "?query=1"
        + "\",\"dateTime\":\"" + TIME.format(START.plusMillis(row / 10))
        + "\",\"extra\":\"" + new String(extra) + "\"}";
  }

  /** A sum of hashes ignores the order of rows but, unlike XOR, not their repetition. */
  private static void digest(Cluster cluster, String topic) throws Exception {
    var sha256 = MessageDigest.getInstance("SHA-256");
    var total = new Object() {
      long rows;
      long hashes;
    };
    cluster.readAll(topic, IsolationLevel.READ_COMMITTED, record -> {
      byte[] hash = sha256.digest(Json.normalise(Json.parse(record.value())).getBytes(UTF_8));
      total.rows++;
      total.hashes += ByteBuffer.wrap(hash).getLong();
    });
    System.out.printf("%s %016x%n", total.rows, total.hashes);
  }
}
