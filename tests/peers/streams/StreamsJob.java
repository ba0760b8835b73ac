import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/**
 * convert.sql or filter.sql on Kafka Streams, which ends once all the input is committed. The jobs
 * with windows have no twin here: Streams does not close its last windows when the input ends.
 *
 * <pre>StreamsJob convert|filter BROKER INPUT OUTPUT THREADS</pre>
 */
public final class StreamsJob {
  private static final int PARTITIONS = 4;
  private static final BigDecimal RATE = new BigDecimal("0.908");
  private static final ObjectMapper JSON = new ObjectMapper();

  public record Bid(long auction, long bidder, long price, String channel, String url,
      String dateTime, String extra) {}

  public record Converted(long auction, long bidder, BigDecimal price, String dateTime,
      String extra) {}

  public record Filtered(long auction, long price) {}

  public static void main(String[] arguments) throws Exception {
    String broker = arguments[1];
    String output = arguments[3];
    var bytes = Serdes.ByteArray();
    var builder = new StreamsBuilder();
    var bids = builder.stream(arguments[2], Consumed.with(bytes, bytes)).mapValues(StreamsJob::read);
    var results = arguments[0].equals("convert")
        ? bids.mapValues(bid -> write(new Converted(bid.auction, bid.bidder,
            RATE.multiply(BigDecimal.valueOf(bid.price)), trim(bid.dateTime), bid.extra)))
        : bids.filter((key, bid) -> bid.auction % 123 == 0)
            .mapValues(bid -> write(new Filtered(bid.auction, bid.price)));
    results.to(output, Produced.with(bytes, bytes));

    var settings = new Properties();
    settings.putAll(Map.of("bootstrap.servers", broker, "application.id", output,
        "num.stream.threads", arguments[4], "processing.guarantee", "exactly_once_v2",
        "commit.interval.ms", "1000", "compression.type", "lz4", "linger.ms", "20",
        "batch.size", "1000000"));
    var streams = new KafkaStreams(builder.build(), settings);
    streams.start();
    try (var admin = Admin.create(Map.of("bootstrap.servers", broker))) {
      while (!isDone(admin, output)) {
        if (streams.state() == KafkaStreams.State.ERROR) System.exit(1);
        Thread.sleep(250);
      }
    }
    streams.close();
  }

  private static boolean isDone(Admin admin, String group) throws Exception {
    var committed = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
    if (committed.size() < PARTITIONS) return false;
    for (var entry : committed.entrySet()) {
      var end = admin.listOffsets(Map.of(entry.getKey(), OffsetSpec.latest()))
          .partitionResult(entry.getKey()).get();
      if (entry.getValue().offset() < end.offset()) return false;
    }
    return true;
  }

  /** Flink writes no zeros at the end of a fraction. */
  private static String trim(String time) {
    int end = time.length();
    while (time.charAt(end - 1) == '0') end--;
    return time.substring(0, time.charAt(end - 1) == '.' ? end - 1 : end);
  }

  private static Bid read(byte[] value) {
    try {
      return JSON.readValue(value, Bid.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] write(Object row) {
    try {
      return JSON.writeValueAsBytes(row);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
