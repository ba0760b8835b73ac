import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;

/**
 * The Kafka side of scripts/demo: the input of examples/paid-orders.sql, and its judge.
 *
 * <pre>
 * Demo BROKER create TOPIC
 * Demo BROKER feed TOPIC STOP_FILE   writes orders until the file exists, then prints how many
 * Demo BROKER show TOPIC             prints the first committed rows
 * Demo BROKER verify TOPIC ORDERS    exits 1 unless it holds exactly the output for so many orders
 * </pre>
 */
public final class Demo {
  private static final int PARTITIONS = 4;
  private static final int ORDERS_PER_TICK = 100;
  private static final int TICK_MILLIS = 10;

  /** The id decides the rest, so the judge needs no record of what was sent. */
  private record Order(int id, String customer, int quantity, BigDecimal price, String status) {
    private static final List<String> STATUSES = List.of("paid", "paid", "paid", "cancelled");

    static Order of(int id) {
      var random = new SplittableRandom(id);
      return new Order(id, "c" + random.nextInt(100, 1000), random.nextInt(1, 6),
          BigDecimal.valueOf(random.nextInt(100, 10_000), 2),
          STATUSES.get(random.nextInt(STATUSES.size())));
    }

    boolean isPaid() {
      return status.equals("paid");
    }

    String input() {
      return "{\"id\":%s,\"customer\":\"%s\",\"quantity\":%s,\"price\":%s,\"status\":\"%s\"}"
          .formatted(id, customer, quantity, price, status);
    }

    String output() {
      return "{\"id\":%s,\"customer\":\"%s\",\"total\":%s}"
          .formatted(id, customer, price.multiply(BigDecimal.valueOf(quantity)));
    }
  }

  private static final class Judge implements Cluster.Visitor {
    final BitSet awaited = new BitSet();
    final BitSet seen = new BitSet();
    final Map<String, Integer> lastOfCustomer = new HashMap<>();
    int rows;
    int duplicated;
    int wrong;
    int reordered;

    Judge(int orders) {
      for (int id = 0; id < orders; id++) awaited.set(id, Order.of(id).isPaid());
    }

    @Override
    public void visit(ConsumerRecord<String, String> record) throws Exception {
      rows++;
      var row = Json.parse(record.value());
      var order = Order.of(row.path("id").asInt());
      if (seen.get(order.id)) {
        duplicated++;
      } else if (!awaited.get(order.id) || !order.customer.equals(record.key())
          || !Json.normalise(row).equals(Json.normalise(Json.parse(order.output())))) {
        wrong++;
      } else {
        seen.set(order.id);
        awaited.clear(order.id);
        if (lastOfCustomer.merge(order.customer, order.id, Math::max) != order.id) reordered++;
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    Locale.setDefault(Locale.ROOT);
    var cluster = new Cluster(arguments[0]);
    String topic = arguments[2];
    switch (arguments[1]) {
      case "create" -> cluster.createTopic(topic, PARTITIONS);
      case "feed" -> feed(cluster, topic, Path.of(arguments[3]));
      case "show" -> cluster.readFirst(topic, 3, record -> System.out.println(record.value()));
      case "verify" -> System.exit(verify(cluster, topic, Integer.parseInt(arguments[3])) ? 0 : 1);
      default -> throw new IllegalArgumentException(arguments[1]);
    }
  }

  private static void feed(Cluster cluster, String topic, Path stopFile) throws Exception {
    int id = 0;
    try (var writer = cluster.new Writer()) {
      while (!Files.exists(stopFile)) {
        for (int end = id + ORDERS_PER_TICK; id < end; id++) {
          var order = Order.of(id);
          writer.write(new ProducerRecord<>(topic, order.customer, order.input()));
        }
        Thread.sleep(TICK_MILLIS);
      }
    }
    System.out.println(id);
  }

  private static boolean verify(Cluster cluster, String topic, int orders) throws Exception {
    var judge = new Judge(orders);
    int paid = judge.awaited.cardinality();
    cluster.readAll(topic, IsolationLevel.READ_COMMITTED, judge);
    var written = new int[1];
    cluster.readAll(topic, IsolationLevel.READ_UNCOMMITTED, record -> written[0]++);
    int lost = judge.awaited.cardinality();
    System.out.printf("%,d orders went in, and %,d of them were paid%n", orders, paid);
    System.out.printf("%,d rows came out: %,d lost, %,d duplicated, %,d wrong, %,d out of order%n",
        judge.rows, lost, judge.duplicated, judge.wrong, judge.reordered);
    System.out.printf("%,d more were in transactions that were aborted, and stay invisible%n",
        written[0] - judge.rows);
    return lost + judge.duplicated + judge.wrong + judge.reordered == 0;
  }
}
