import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Topics of text, through Kafka's own client, which shares no code with Weir. */
record Cluster(String address) {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  boolean hasTopic(String topic) throws InterruptedException, ExecutionException {
    try (var admin = admin()) {
      return admin.listTopics().names().get().contains(topic);
    }
  }

  /** Returns once every partition has a leader that answers. */
  void createTopic(String topic, int partitions) throws InterruptedException, ExecutionException {
    try (var admin = admin()) {
      var description = new NewTopic(topic, Optional.of(partitions), Optional.empty());
      admin.createTopics(List.of(description)).all().get();
    }
    endOffsets(topic);
  }

  void deleteTopics(Predicate<String> chosen) throws InterruptedException, ExecutionException {
    try (var admin = admin()) {
      admin.deleteTopics(admin.listTopics().names().get().stream().filter(chosen).toList())
          .all().get();
    }
  }

  /** The high watermarks, which lie past open transactions too. */
  Map<TopicPartition, Long> endOffsets(String topic) {
    try (var consumer = consumer(IsolationLevel.READ_UNCOMMITTED)) {
      return consumer.endOffsets(partitions(consumer, topic));
    }
  }

  /** Visits the whole topic as it is now. Fails if a transaction in it stays open. */
  void readAll(String topic, IsolationLevel isolation, Visitor visitor) throws Exception {
    var ends = endOffsets(topic);
    try (var consumer = consumer(isolation)) {
      consumer.assign(ends.keySet());
      var deadline = Instant.now().plus(PATIENCE);
      while (ends.keySet().stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
        var records = consumer.poll(Duration.ofMillis(100));
        for (var record : records) visitor.visit(record);
        if (!records.isEmpty()) deadline = Instant.now().plus(PATIENCE);
        check(deadline, "a transaction in " + topic + " is still open");
      }
    }
  }

  /** Waits for the first committed records of the topic, and visits {@code count} of them. */
  void readFirst(String topic, int count, Visitor visitor) throws Exception {
    int[] left = {count};
    follow(topic, record -> {
      visitor.visit(record);
      return --left[0] > 0;
    });
  }

  /** Hands over committed records as they come, from the beginning. Fails after a long silence. */
  void follow(String topic, Follower follower) throws Exception {
    try (var consumer = consumer(IsolationLevel.READ_COMMITTED)) {
      consumer.assign(partitions(consumer, topic));
      var deadline = Instant.now().plus(PATIENCE);
      while (true) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          if (!follower.goesOn(record)) return;
          deadline = Instant.now().plus(PATIENCE);
        }
        check(deadline, "too few records are committed in " + topic);
      }
    }
  }

  interface Follower {
    boolean goesOn(ConsumerRecord<String, String> record) throws Exception;
  }

  interface Visitor {
    void visit(ConsumerRecord<String, String> record) throws Exception;
  }

  /** Writes LZ4 batches. Closing it waits for the broker, and fails if a record was refused. */
  final class Writer implements AutoCloseable {
    private final KafkaProducer<String, String> producer = new KafkaProducer<>(
        Map.of("bootstrap.servers", address, "compression.type", "lz4", "linger.ms", 50,
            "batch.size", 256 * 1024),
        new StringSerializer(), new StringSerializer());
    private volatile Exception failure;

    void write(ProducerRecord<String, String> record) {
      producer.send(record, (metadata, error) -> {
        if (error != null) failure = error;
      });
    }

    @Override
    public void close() throws Exception {
      producer.close();
      if (failure != null) throw failure;
    }
  }

  private Admin admin() {
    return Admin.create(Map.of("bootstrap.servers", address, "default.api.timeout.ms", 30_000));
  }

  private KafkaConsumer<String, String> consumer(IsolationLevel isolation) {
    var settings = new HashMap<String, Object>();
    settings.put("bootstrap.servers", address);
    settings.put("isolation.level", isolation.toString());
    settings.put("auto.offset.reset", "earliest");
    settings.put("max.poll.records", 10_000);
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  /** A broker hears of a new topic a little after the controller has confirmed it. */
  private static List<TopicPartition> partitions(KafkaConsumer<?, ?> consumer, String topic) {
    for (var deadline = Instant.now().plus(PATIENCE); ; check(deadline, topic + " is missing")) {
      var found = consumer.partitionsFor(topic);
      if (!found.isEmpty()) {
        return found.stream().map(p -> new TopicPartition(topic, p.partition())).toList();
      }
    }
  }

  private static void check(Instant deadline, String problem) {
    if (Instant.now().isAfter(deadline)) {
      throw new IllegalStateException(problem + " after " + PATIENCE.toSeconds() + " seconds");
    }
  }
}
