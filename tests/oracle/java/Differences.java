import java.lang.reflect.Field;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.TestInputTopic;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.internals.ProcessorTopology;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * All that is done to Kafka Streams' side to make it comparable; neap's output is taken as it is.
 * Each method is a row of the table "Differences" in docs/kafka-streams.md.
 */
final class Differences {
    static final String END_KEY = "~";
    private static final Instant AFTER_ALL_INPUT = Instant.parse("2021-01-01T00:00:00Z");

    private Differences() {}

    /** The table's changes, less the deletions of keys that have no row. */
    static KStream<String, String> changes(KTable<String, String> table) {
        Set<String> rows = new HashSet<>();
        return table.toStream().filter((key, value) -> {
            if (value == null) return rows.remove(key);
            rows.add(key);
            return true;
        });
    }

    /** The same as a table, ahead of a step that would answer such a deletion with a row. */
    static KTable<String, String> withoutIdleDeletions(KTable<String, String> table) {
        return changes(table).toTable();
    }

    /** A stream's aggregate gives its seed as the old value of a new key, which a group would subtract. */
    static KTable<String, String> withoutSeeds(KTable<String, String> totals) {
        return totals.toStream().toTable();
    }

    /** Without a store, a join's row is worked out anew when it is looked up, and its time can go back. */
    static Materialized<String, String, KeyValueStore<Bytes, byte[]>> ownStore(Job job) {
        return Materialized.as("joined-" + ++job.storeCount);
    }

    /**
     * Gives an action that makes stream-stream joins look for unmatched events at the next record. They skip
     * that until `minTime` is due, and a search leaves it at the last waiting event that it saw, not the first.
     */
    static Runnable promptUnmatched(TopologyTestDriver driver) throws ReflectiveOperationException {
        List<Object> trackers = new ArrayList<>();
        for (var node : ((ProcessorTopology) field(driver, "processorTopology").get(driver)).processors()) {
            Object processor = field(node, "processor").get(node);
            if (processor != null && processor.getClass().getName().matches(".*KStreamKStreamJoin(Left|Right)Side.*")) {
                trackers.add(field(processor, "sharedTimeTracker").get(processor));
            }
        }
        return () -> trackers.forEach(Differences::forgetMinTime);
    }

    private static void forgetMinTime(Object tracker) {
        try {
            field(tracker, "minTime").setLong(tracker, 0);
        } catch (ReflectiveOperationException cause) {
            throw new IllegalStateException(cause);
        }
    }

    private static Field field(Object owner, String name) throws NoSuchFieldException {
        for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name) && field.trySetAccessible()) return field;
            }
        }
        throw new NoSuchFieldException(name);
    }

    /** Kafka Streams skips a stream's null values in joins and aggregates; neap's functions see them. */
    static KStream<String, String> withVisibleTombstones(KStream<String, String> stream) {
        return stream.mapValues(value -> Objects.toString(value, "tombstone"));
    }

    /** Kafka Streams lets a late event into a stream-stream join. One instance serves both sides. */
    static final class Lateness {
        private final Job job;
        private long time;

        Lateness(Job job) {
            this.job = job;
        }

        KStream<String, String> withhold(KStream<String, String> side) {
            long allowed = job.number("within") + job.number("grace");
            return side.processValues(() -> new ContextualFixedKeyProcessor<String, String, String>() {
                @Override
                public void process(FixedKeyRecord<String, String> event) {
                    time = Math.max(time, event.timestamp());
                    if (time > event.timestamp() + allowed) {
                        job.withheldFromJoin++;
                    } else {
                        context().forward(event);
                    }
                }
            });
        }
    }

    /** Gives results the plain key and the time `end - 1`. A session ends `gap` after its last event. */
    static KStream<String, String> windowResults(KStream<Windowed<String>, String> results, long gap) {
        return results.process(() -> new ContextualProcessor<Windowed<String>, String, String, String>() {
            @Override
            public void process(Record<Windowed<String>, String> result) {
                long start = result.key().window().start();
                long end = result.key().window().end() + gap;
                String value = result.value() == null ? null : start + ".." + end + " " + result.value();
                context().forward(new Record<>(result.key().key(), value, end - 1));
            }
        });
    }

    /** Kafka Streams deletes the old window of a session that has grown or merged. */
    static KStream<Windowed<String>, String> withoutRetractions(KStream<Windowed<String>, String> updates) {
        return updates.filter((session, value) -> value != null);
    }

    /** Only a later event closes a window in Kafka Streams, and each step of a chain needs one more. */
    static void endInput(Collection<TestInputTopic<String, String>> topics) {
        for (int days = 1; days <= 3; days++) {
            Instant time = AFTER_ALL_INPUT.plus(Duration.ofDays(days));
            // The value passes the topologies' filters.
            topics.forEach(topic -> topic.pipeInput(END_KEY, "1", time));
        }
    }
}
