// Kafka Streams, keeping each tie's histogram in RocksDB and emitting it as JSON.
//
// It is set up as its own manual advises: events keyed by tie, so that nothing is repartitioned,
// exactly_once_v2, a record cache that merges a tie's updates between commits, Bloom filters (the
// default), and one stream thread, since a second only adds fixed costs at these rates.
// Arguments: BROKER TOPIC STATE_FOLDER. It writes to TOPIC.histograms.

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

public class Histograms {
  static final int HOURS = 168;
  static final JsonFactory JSON = new JsonFactory();

  static long timeOf(byte[] event) {
    try (JsonParser parser = JSON.createParser(event)) {
      while (parser.nextToken() != null) {
        if ("time".equals(parser.currentName())) {
          return parser.nextLongValue(0);
        }
      }
      throw new IOException("an event has no time");
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static byte[] count(String tie, byte[] event, byte[] histogram) {
    int at = Integer.BYTES * (int) ((timeOf(event) / 3600 + 72) % HOURS);
    ByteBuffer counts = ByteBuffer.wrap(histogram.clone());
    return counts.putInt(at, counts.getInt(at) + 1).array();
  }

  static byte[] asJson(byte[] histogram) {
    ByteBuffer counts = ByteBuffer.wrap(histogram);
    StringBuilder text = new StringBuilder("[").append(counts.getInt());
    while (counts.hasRemaining()) {
      text.append(',').append(counts.getInt());
    }
    return text.append(']').toString().getBytes(StandardCharsets.US_ASCII);
  }

  public static void main(String[] arguments) {
    String topic = arguments[1];
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", topic + ".reader");
    settings.put("state.dir", arguments[2]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("commit.interval.ms", 1000);
    settings.put("statestore.cache.max.bytes", 256L << 20);
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("producer.batch.size", 200_000);
    // The broker gathers events for half a commit interval, as it does for streamproc.
    settings.put("consumer.fetch.min.bytes", 500_000);
    settings.put("consumer.fetch.max.wait.ms", 500);

    StreamsBuilder builder = new StreamsBuilder();
    builder.<String, byte[]>stream(topic)
        .groupByKey()
        .aggregate(() -> new byte[Integer.BYTES * HOURS], Histograms::count)
        .toStream()
        .mapValues(histogram -> asJson(histogram))
        .to(topic + ".histograms");
    new KafkaStreams(builder.build(), settings).start();
  }
}
