import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.KGroupedTable;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.ValueJoiner;
import org.apache.kafka.streams.kstream.ValueTransformerWithKey;
import org.apache.kafka.streams.processor.ProcessorContext;

/** Topologies that end in a table. The twin of neap/tables.lua. */
final class Tables {
    private static final Map<String, Function<Job, KTable<String, String>>> TABLES = new HashMap<>();

    private Tables() {}

    static void define(Map<String, Function<Job, KStream<String, String>>> topologies) {
        defineSteps();
        defineGroups();
        defineChains();
        TABLES.forEach((name, table) -> topologies.put(name, table.andThen(Differences::changes)));
    }

    private static void defineSteps() {
        TABLES.put("to_table", job -> job.table("left"));
        TABLES.put("filter", job -> filter(job.table("left")));
        TABLES.put("map", job -> job.table("left").mapValues(Functions::markOrNull));
        TABLES.put("process", job -> process(job.table("left")));
        TABLES.put("join", job -> join(job, job.table("left"), job.table("right")));
        TABLES.put("foreign join", job -> foreignJoin(job, job.table("left"), job.table("right"), Functions::pointer));
        TABLES.put("stream reduce", job -> total(job.stream("left")));
        TABLES.put("stream reduce without seed", job -> job.stream("left").groupByKey().reduce(Functions::add));
    }

    private static void defineGroups() {
        TABLES.put("group", job -> total(byValue(job.table("left"))));
        TABLES.put("group with new values", job -> total(
            job.table("left").groupBy((key, value) -> KeyValue.pair(Functions.pointer(value), key + "=" + value))));
        TABLES.put("group without seed", job -> byValue(job.table("left")).reduce(Functions::add, Functions::sub));
        TABLES.put("group deleted by sub", job -> job.table("left")
            .groupBy((key, value) -> KeyValue.pair(Functions.pointer(value), key))
            .aggregate(
                () -> "",
                (group, key, list) -> Functions.append(list, key),
                (group, key, list) -> Functions.removeOrNull(list, key)));
        TABLES.put("group deleted by add", job -> byValue(job.table("left")).aggregate(
            () -> "seed",
            (group, value, total) -> Functions.markOrNull(Functions.add(total, value)),
            (group, value, total) -> Functions.sub(total, value)));
    }

    private static void defineChains() {
        TABLES.put("filter, join, group", job ->
            total(byValue(join(job, filter(job.table("left")), filter(job.table("right"))))));
        TABLES.put("map, process, filter", job -> filter(process(job.table("left").mapValues(Functions::markOrNull))));
        TABLES.put("join, join", job ->
            join(job, join(job, job.table("left"), job.table("right")), job.table("third")));
        TABLES.put("group, group", job -> total(total(byValue(job.table("left")))
            .groupBy((key, value) -> KeyValue.pair(Functions.letter(key), value))));
        TABLES.put("group, join", job -> join(job, total(byValue(job.table("left"))), job.table("right")));
        TABLES.put("stream reduce, group", job -> total(byValue(Differences.withoutSeeds(total(job.stream("left"))))));
        TABLES.put("stream reduce, count", job ->
            count(total(job.stream("left")).groupBy((key, value) -> KeyValue.pair("a", value))));
        TABLES.put("group, foreign join", job ->
            foreignJoin(job, job.table("left"), total(byValue(job.table("right"))), Functions::pointer));
        TABLES.put("foreign join, foreign join", job -> foreignJoin(job,
            foreignJoin(job, job.table("left"), job.table("right"), Functions::pointer),
            job.table("third"), Functions::pointer));
        TABLES.put("foreign join, group", Tables::foreignJoinIntoGroup);
        TABLES.put("foreign join, count", job ->
            count(byValue(job.table("left").join(job.table("right"), Functions::pointer, (left, right) -> right))));
        TABLES.put("join with itself", job -> {
            KTable<String, String> table = job.table("left");
            // Without stores of their own, both sides would be computed afresh from the source's.
            return join(job,
                table.filter((key, value) -> Functions.passes(value), Materialized.as("passed")),
                table.mapValues(Functions::markOrNull, Materialized.as("marked")));
        });
    }

    /** Rows of one group never point at the same row, so the order of rejoining cannot show. */
    private static KTable<String, String> foreignJoinIntoGroup(Job job) {
        KTable<String, String> left = job.table("left").mapValues((key, value) -> key + value);
        Function<String, String> pointer = value -> (Functions.passes(value) ? "a" : "b") + value.charAt(1);
        return total(foreignJoin(job, left, job.table("right"), pointer)
            .groupBy((key, value) -> KeyValue.pair(Functions.letter(key), value)));
    }

    static KTable<String, String> filter(KTable<String, String> table) {
        return table.filter((key, value) -> Functions.passes(value));
    }

    static KGroupedTable<String, String> byValue(KTable<String, String> table) {
        return table.groupBy((key, value) -> KeyValue.pair(Functions.group(value), value));
    }

    static KTable<String, String> total(KGroupedTable<String, String> groups) {
        return groups.aggregate(
            () -> "seed",
            (group, value, total) -> Functions.add(total, value),
            (group, value, total) -> Functions.sub(total, value));
    }

    static KTable<String, String> total(KStream<String, String> stream) {
        return Differences.withVisibleTombstones(stream)
            .groupByKey()
            .aggregate(() -> "seed", (key, value, total) -> Functions.add(total, value));
    }

    private static KTable<String, String> count(KGroupedTable<String, String> groups) {
        return groups.aggregate(
            () -> "0",
            (group, value, count) -> Integer.toString(Integer.parseInt(count) + 1),
            (group, value, count) -> Integer.toString(Integer.parseInt(count) - 1));
    }

    private static ValueJoiner<String, String, String> joiner(Job job) {
        return job.has("deleting") ? Functions::pairOrNull : Functions::pair;
    }

    private static KTable<String, String> join(Job job, KTable<String, String> left, KTable<String, String> right) {
        var store = Differences.ownStore(job);
        return switch (job.text("kind")) {
            case "join" -> left.join(right, joiner(job), store);
            case "left_join" -> left.leftJoin(Differences.withoutIdleDeletions(right), joiner(job), store);
            case "outer_join" -> Differences.withoutIdleDeletions(left)
                .outerJoin(Differences.withoutIdleDeletions(right), joiner(job), store);
            default -> throw new IllegalArgumentException(job.text("kind"));
        };
    }

    private static KTable<String, String> foreignJoin(
        Job job, KTable<String, String> left, KTable<String, String> right, Function<String, String> pointer) {
        return switch (job.text("kind")) {
            case "join" -> left.join(right, pointer, joiner(job));
            case "left_join" -> left.leftJoin(Differences.withoutIdleDeletions(right), pointer, joiner(job));
            default -> throw new IllegalArgumentException(job.text("kind"));
        };
    }

    /** With a store for its results, or Kafka Streams would call it again for each old value. */
    private static KTable<String, String> process(KTable<String, String> table) {
        return Differences.withoutIdleDeletions(table).transformValues(History::new, Materialized.as("processed"));
    }

    private static final class History implements ValueTransformerWithKey<String, String, String> {
        private final Map<String, String> states = new HashMap<>();

        @Override
        public void init(ProcessorContext context) {}

        @Override
        public String transform(String key, String value) {
            states.put(key, Functions.add(states.getOrDefault(key, ""), Objects.toString(value, "tombstone")));
            return Functions.markOrNull(states.get(key));
        }

        @Override
        public void close() {}
    }
}
