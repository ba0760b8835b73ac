import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.SplittableRandom;

/** The benchmark's input, as JSON. Each generator must be asked for its rows in order. */
final class Events {
  private static final List<String> CHANNELS = List.of("Google", "Facebook", "Baidu", "Apple");
  private static final List<String> STATES = List.of("AZ", "CA", "ID", "OR", "WA", "WY");
  private static final Instant START = Instant.ofEpochSecond(1_700_000_000);
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").withZone(ZoneOffset.UTC);

  private final SplittableRandom random = new SplittableRandom(7);

  /** A bid in the manner of Nexmark: half go to a hot auction, and 10,000 make a second. */
  String bid(long row) {
    return bid(row, null);
  }

  String bid(long row, String ownExtra) {
    long newest = 1000 + row / 15;
    long auction = random.nextInt(2) == 0 ? newest / 100 * 100 : newest - random.nextInt(100);
    long bidder = 1000 + random.nextLong(1 + row / 46);
    String extra = letters(48 + random.nextInt(24));
    return bid(auction, bidder, 100 + random.nextInt(1_000_000), pick(CHANNELS),
        "https://shop.example/item/" + random.nextInt(100_000) + "?query=1", row / 10,
        ownExtra == null ? extra : ownExtra);
  }

  /**
   * Of 50 events, one is a person, three are auctions and the rest are bids. Each has a millisecond
   * of its own, and no two bids on one auction have one price, so no query's answer has a tie.
   */
  String nexmark(long event) {
    long person = 1000 + event / 50;
    long auction = 1000 + event / 50 * 3 + Math.min(2, event % 50 - 1);
    if (event % 50 == 0) {
      return "{\"event_type\":0,\"person\":{\"id\":" + person + text("name", letters(12))
          + text("emailAddress", letters(7) + "@example.com") + text("creditCard", letters(19))
          + text("city", letters(8)) + text("state", pick(STATES)) + text("dateTime", time(event))
          + text("extra", letters(100)) + "}}";
    }
    if (event % 50 <= 3) {
      return "{\"event_type\":1,\"auction\":{\"id\":" + auction + text("itemName", letters(20))
          + text("description", letters(100)) + ",\"initialBid\":" + price(event)
          + ",\"reserve\":" + price(event) + text("dateTime", time(event))
          + text("expires", time(event + 1 + random.nextInt(3333)))
          + ",\"seller\":" + recent(person, 4, 1000) + ",\"category\":" + (10 + random.nextInt(5))
          + text("extra", letters(300)) + "}}";
    }
    int channel = random.nextInt(10_000);
    boolean isHot = random.nextBoolean();
    String url = "https://shop.example/" + letters(5) + "/" + letters(5) + "/" + letters(5)
        + "/item.htm?query=1" + (isHot || channel % 10 == 0 ? "" : "&channel_id=" + channel);
    return "{\"event_type\":2,\"bid\":" + bid(recent(auction, 2, 100), recent(person, 4, 1000),
        price(event), isHot ? pick(CHANNELS) : "channel-" + channel, url, event,
        letters(48 + random.nextInt(24))) + "}";
  }

  /** The hot one, but one time in {@code odds} any of the last {@code span}. */
  private long recent(long newest, int odds, int span) {
    return random.nextInt(odds) > 0 ? newest / 100 * 100 : Math.max(1000, newest - random.nextInt(span));
  }

  private long price(long event) {
    return ((long) Math.pow(10, 4 * random.nextDouble()) - 1) * 10_000 + event % 10_000;
  }

  private static String bid(long auction, long bidder, long price, String channel, String url,
      long millis, String extra) {
    return "{\"auction\":" + auction + ",\"bidder\":" + bidder + ",\"price\":" + price
        + text("channel", channel) + text("url", url) + text("dateTime", time(millis))
        + text("extra", extra) + "}";
  }

  private static String text(String name, String value) {
    return ",\"" + name + "\":\"" + value + "\"";
  }

  private static String time(long millis) {
    return TIME.format(START.plusMillis(millis));
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private String letters(int count) {
    var letters = new char[count];
    for (int i = 0; i < count; i++) letters[i] = (char) ('a' + random.nextInt(26));
    return new String(letters);
  }
}
