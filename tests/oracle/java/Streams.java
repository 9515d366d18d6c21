import java.time.Duration;
import java.util.Map;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.state.SessionStore;

/** Topologies that end in a stream. The twin of neap/streams.lua. */
final class Streams {
    private Streams() {}

    static void define(Map<String, Function<Job, KStream<String, String>>> topologies) {
        topologies.put("to_stream with new keys", job -> rekeyed(job.table("left")));
        topologies.put("stream-table join", job -> lookUp(job, job.stream("left"), job.table("right")));
        topologies.put("stream-stream join", Streams::join);
        topologies.put("window", job -> window(job, job.stream("left")));

        topologies.put("filter, stream-table join", job ->
            lookUp(job, job.stream("left"), Tables.filter(job.table("right"))));
        topologies.put("group, stream-table join", job ->
            lookUp(job, job.stream("left"), Tables.total(Tables.byValue(job.table("right")))));
        topologies.put("stream-table join, reduce", job ->
            Tables.total(byLetter(lookUp(job, job.stream("left"), job.table("right")))).toStream());
        topologies.put("to_stream, to_table", job -> Differences.changes(rekeyed(job.table("left")).toTable()));
        topologies.put("table, window", job -> window(job, Differences.changes(Tables.filter(job.table("left")))));
        topologies.put("window, window", job -> second(byLetter(window(job, job.stream("left"))), Duration.ZERO));
        topologies.put("window, reduce", job -> Tables.total(byLetter(window(job, job.stream("left")))).toStream());
        topologies.put("stream-stream join, window", job -> second(join(job), Duration.ofMinutes(1)));
    }

    /** KTable.toStream(mapper) is toStream().selectKey(mapper). */
    private static KStream<String, String> rekeyed(KTable<String, String> table) {
        return Differences.changes(table).selectKey((key, value) -> value == null ? key : Functions.group(value));
    }

    private static KStream<String, String> byLetter(KStream<String, String> stream) {
        return stream.selectKey((key, value) -> Functions.letter(key));
    }

    private static KStream<String, String> lookUp(Job job, KStream<String, String> from, KTable<String, String> table) {
        KStream<String, String> stream = Differences.withVisibleTombstones(from);
        return switch (job.text("kind")) {
            case "join" -> stream.join(table, Functions::pair);
            case "left_join" -> stream.leftJoin(table, Functions::pair);
            default -> throw new IllegalArgumentException(job.text("kind"));
        };
    }

    private static KStream<String, String> join(Job job) {
        job.holdsResults = true;
        var lateness = new Differences.Lateness(job);
        var left = lateness.withhold(Differences.withVisibleTombstones(job.stream("left")));
        var right = lateness.withhold(Differences.withVisibleTombstones(job.stream("right")));
        var windows = JoinWindows.ofTimeDifferenceAndGrace(job.duration("within"), job.duration("grace"));
        return switch (job.text("kind")) {
            case "join" -> left.join(right, Functions::pair, windows);
            case "left_join" -> left.leftJoin(right, Functions::pair, windows);
            case "outer_join" -> left.outerJoin(right, Functions::pair, windows);
            default -> throw new IllegalArgumentException(job.text("kind"));
        };
    }

    private static KStream<String, String> window(Job job, KStream<String, String> from) {
        KStream<String, String> stream = Differences.withVisibleTombstones(from);
        job.dropsAreLate = true;
        job.holdsResults = true;
        if (job.has("gap")) return sessions(job, stream);
        TimeWindows windows = TimeWindows.ofSizeAndGrace(job.duration("size"), job.duration("grace"))
            .advanceBy(job.duration(job.has("every") ? "every" : "size"));
        job.windowsAt = time -> windows.windowsFor(time).size();
        KTable<Windowed<String>, String> lists = lists(stream, windows);
        return Differences.windowResults(job.has("updates") ? lists.toStream() : finals(lists), 0);
    }

    private static KStream<String, String> sessions(Job job, KStream<String, String> stream) {
        // By default the store forgets a session in the last millisecond for which it is still open.
        Duration retention = job.duration("gap").plus(job.duration("grace")).plusMillis(1);
        KTable<Windowed<String>, String> lists = stream.groupByKey()
            .windowedBy(SessionWindows.ofInactivityGapAndGrace(job.duration("gap"), job.duration("grace")))
            .aggregate(
                () -> "",
                (key, value, list) -> Functions.append(list, value),
                (key, earlier, later) -> earlier + later,
                Materialized.<String, String, SessionStore<Bytes, byte[]>>with(Serdes.String(), Serdes.String())
                    .withRetention(retention));
        var results = job.has("updates") ? Differences.withoutRetractions(lists.toStream()) : finals(lists);
        return Differences.windowResults(results, job.number("gap"));
    }

    /** The last step of a chain: windows of one second. */
    private static KStream<String, String> second(KStream<String, String> stream, Duration grace) {
        TimeWindows windows = TimeWindows.ofSizeAndGrace(Duration.ofSeconds(1), grace);
        return Differences.windowResults(finals(lists(stream, windows)), 0);
    }

    private static KTable<Windowed<String>, String> lists(KStream<String, String> stream, TimeWindows windows) {
        return stream.groupByKey()
            .windowedBy(windows)
            .aggregate(
                () -> "",
                (key, value, list) -> Functions.append(list, value),
                Materialized.with(Serdes.String(), Serdes.String()));
    }

    private static KStream<Windowed<String>, String> finals(KTable<Windowed<String>, String> windows) {
        return windows.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded())).toStream();
    }
}
