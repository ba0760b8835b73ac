import java.util.*;
import java.util.stream.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.*;
import org.apache.kafka.common.*;

/**
 * Prints what Kafka's own assignors answer, a case on each line: the strategy, the number of members,
 * and for each topic its name and the member of each of its partitions.
 */
public class RecordAssignors {
  /** Out of order, and with names that sort differently as numbers, as words and as bytes. */
  static final List<String> NAMES = List.of("orders", "t10", "Zebra", "t2", "a.b", "a-b", "_x");

  public static void main(String[] arguments) {
    for (int members : new int[] {1, 2, 3, 4, 7, 11, 12}) {
      for (int partitions : new int[] {1, 2, 3, 5, 8, 12, 13, 25}) record(members, partitions);
    }
    Random random = new Random(1);
    for (int i = 0; i < 60; i++) {
      record(2 + random.nextInt(14), random.ints(2 + random.nextInt(6), 1, 15).toArray());
    }
  }

  static void record(int members, int... partitionCounts) {
    List<String> topics = NAMES.subList(0, partitionCounts.length);
    Node broker = new Node(0, "unused", 0);
    Node[] replicas = {broker};
    List<PartitionInfo> partitions = new ArrayList<>();
    for (int topic = 0; topic < topics.size(); topic++) {
      for (int partition = 0; partition < partitionCounts[topic]; partition++) {
        partitions.add(new PartitionInfo(topics.get(topic), partition, broker, replicas, replicas));
      }
    }
    Cluster cluster = new Cluster("unused", List.of(broker), partitions, Set.of(), Set.of());
    // Members are ordered by their ids as text, so these are padded to be in index order.
    Map<String, Subscription> group = new HashMap<>();
    for (int i = 0; i < members; i++) group.put("%04d".formatted(i), new Subscription(topics));

    for (ConsumerPartitionAssignor assignor : List.of(new RangeAssignor(), new RoundRobinAssignor())) {
      Map<TopicPartition, Integer> owners = new HashMap<>();
      assignor.assign(cluster, new GroupSubscription(group)).groupAssignment().forEach(
          (id, share) -> share.partitions().forEach(one -> owners.put(one, Integer.parseInt(id))));
      StringBuilder line = new StringBuilder(assignor.name() + " " + members);
      for (String topic : topics) {
        line.append(IntStream.range(0, cluster.partitionCountForTopic(topic))
            .mapToObj(partition -> owners.get(new TopicPartition(topic, partition)).toString())
            .collect(Collectors.joining(",", " " + topic + "=", "")));
      }
      System.out.println(line);
    }
  }
}
