import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongPredicate;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Feeds a running job 1,000 bids a second, each with its time of sending as its "extra". */
final class Probe {
  private static final int PARTITIONS = 4;
  private static final long MILLISECOND = 1_000_000;
  /** After the first output, so that a JVM has compiled its job and worked off the backlog. */
  private static final long WARM_UP = Duration.ofSeconds(10).toNanos();

  private final Cluster cluster;

  /** The feeding goes on until the process ends. */
  Probe(Cluster cluster, String input) {
    this.cluster = cluster;
    var producer = new KafkaProducer<>(Map.of("bootstrap.servers", cluster.address(), "linger.ms", 0),
        new StringSerializer(), new StringSerializer());
    producer.partitionsFor(input);
    Thread.ofPlatform().daemon().start(() -> {
      var events = new Events();
      long start = System.nanoTime();
      for (long row = 0; ; row++) {
        // The time at which it was due, so that a feeder that is held up hides no delay.
        long due = start + row * MILLISECOND;
        while (System.nanoTime() < due) LockSupport.parkNanos(due - System.nanoTime());
        producer.send(new ProducerRecord<>(input, (int) (row % PARTITIONS), null,
            events.bid(row, Long.toString(due))));
      }
    });
  }

  /** Prints the median and the 99th percentile, in milliseconds, until a row is read as committed. */
  void printLatency(String output, Duration span) throws Exception {
    var latencies = new ArrayList<Long>();
    follow(output, new AfterWarmUp() {
      @Override
      boolean goesOn(long sent, long warmSince) {
        if (sent >= warmSince) latencies.add(System.nanoTime() - sent);
        return sent < warmSince + span.toNanos();
      }
    });
    Collections.sort(latencies);
    System.out.printf("%d %d%n", latencies.get(latencies.size() / 2) / MILLISECOND,
        latencies.get(latencies.size() * 99 / 100) / MILLISECOND);
  }

  /** Kills the job, and prints the milliseconds until a row that was sent later is committed. */
  void printRestartTime(String output, ProcessHandle job) throws Exception {
    follow(output, new AfterWarmUp() {
      private Long killedAt;

      @Override
      boolean goesOn(long sent, long warmSince) {
        if (killedAt == null) {
          job.destroyForcibly();
          killedAt = System.nanoTime();
        }
        if (sent <= killedAt) return true;
        System.out.println((System.nanoTime() - killedAt) / MILLISECOND);
        return false;
      }
    });
  }

  private abstract static class AfterWarmUp implements LongPredicate {
    private Long warmSince;

    abstract boolean goesOn(long sent, long warmSince);

    @Override
    public boolean test(long sent) {
      if (warmSince == null) warmSince = System.nanoTime() + WARM_UP;
      return System.nanoTime() < warmSince || goesOn(sent, warmSince);
    }
  }

  private void follow(String output, LongPredicate goesOn) throws Exception {
    cluster.follow(output, record -> goesOn.test(Json.parse(record.value()).get("extra").asLong()));
  }
}
