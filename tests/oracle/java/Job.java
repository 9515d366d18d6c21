import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Properties;
import java.util.Set;
import java.util.function.LongToIntFunction;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.StreamsConfig.InternalConfig;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/** One topology under construction, with its settings. The twin of neap/job.lua. */
final class Job {
    final Properties config = new Properties();
    final StreamsBuilder builder;
    final Set<String> sides = new LinkedHashSet<>();

    /** Kafka Streams counts a drop for each closed window; an event is late if all refuse it. */
    LongToIntFunction windowsAt = time -> 1;
    /** Off where a drop means something else, such as a row without a foreign key. */
    boolean dropsAreLate;
    long withheldFromJoin;
    int storeCount;
    /** Whether results wait for time to pass. */
    boolean holdsResults;

    private final JsonNode settings;

    Job(JsonNode settings, Path directory) {
        this.settings = settings;
        config.put(StreamsConfig.APPLICATION_ID_CONFIG, "oracle");
        // Required, though the driver connects to nothing.
        config.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, "unused.invalid:9092");
        config.put(StreamsConfig.STATE_DIR_CONFIG, directory.resolve("streams").toString());
        config.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
        config.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        config.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        config.put(
            StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
        // Otherwise unmatched events come out once a second by the clock, and the driver's clock stands still.
        config.put(InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
        builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(config)));
    }

    KStream<String, String> stream(String side) {
        sides.add(side);
        return builder.stream(side);
    }

    KTable<String, String> table(String side) {
        return stream(side).toTable();
    }

    boolean has(String name) {
        return settings.has(name);
    }

    String text(String name) {
        return settings.required(name).asText();
    }

    long number(String name) {
        return settings.required(name).asLong();
    }

    Duration duration(String name) {
        return Duration.ofMillis(number(name));
    }

    /** How often, so far, an event was refused for being late. */
    long refusals(Metric dropped) {
        return withheldFromJoin + (dropsAreLate ? ((Number) dropped.metricValue()).longValue() : 0);
    }
}
