import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.TestInputTopic;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.KStream;

/**
 * Runs jobs through Kafka Streams. Usage: java Oracle DIRECTORY...
 *
 * <p>Each directory holds job.json and input.jsonl. It gets expected.tsv (key, value and time of
 * each result) and late.txt (the line number of each late event).
 */
public final class Oracle {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, Function<Job, KStream<String, String>>> TOPOLOGIES = new HashMap<>();

    public static void main(String[] directories) throws IOException, ReflectiveOperationException {
        Tables.define(TOPOLOGIES);
        Streams.define(TOPOLOGIES);
        for (String directory : directories) {
            run(Path.of(directory));
        }
    }

    private static void run(Path directory) throws IOException, ReflectiveOperationException {
        Job job = new Job(JSON.readTree(directory.resolve("job.json").toFile()), directory);
        String name = job.text("topology");
        Objects.requireNonNull(TOPOLOGIES.get(name), name).apply(job).to("out");
        try (var driver = new TopologyTestDriver(job.builder.build(), job.config)) {
            Files.write(directory.resolve("late.txt"), feed(driver, job, directory.resolve("input.jsonl")));
            Files.write(directory.resolve("expected.tsv"), results(driver));
        }
    }

    private static List<String> feed(TopologyTestDriver driver, Job job, Path input)
        throws IOException, ReflectiveOperationException {
        Map<String, TestInputTopic<String, String>> topics = new HashMap<>();
        for (String side : job.sides) {
            topics.put(side, driver.createInputTopic(side, new StringSerializer(), new StringSerializer()));
        }
        Metric dropped = droppedRecords(driver);
        Runnable prompt = job.has("unaided") ? () -> {} : Differences.promptUnmatched(driver);
        List<String> late = new ArrayList<>();
        int line = 0;
        for (String text : Files.readAllLines(input)) {
            JsonNode event = JSON.readTree(text);
            long time = event.get("time").asLong();
            long before = job.refusals(dropped);
            prompt.run();
            topics.get(event.get("side").asText())
                .pipeInput(event.get("key").asText(), event.path("value").textValue(), time);
            line++;
            if (job.refusals(dropped) - before == job.windowsAt.applyAsInt(time)) late.add(Integer.toString(line));
        }
        if (job.holdsResults) Differences.endInput(topics.values());
        return late;
    }

    /** Null for a topology with no step that could drop a record. */
    private static Metric droppedRecords(TopologyTestDriver driver) {
        return driver.metrics().values().stream()
            .filter(metric -> metric.metricName().name().equals("dropped-records-total"))
            .findAny()
            .orElse(null);
    }

    private static List<String> results(TopologyTestDriver driver) {
        var out = driver.createOutputTopic("out", new StringDeserializer(), new StringDeserializer());
        return out.readRecordsToList().stream()
            .filter(result -> !result.key().equals(Differences.END_KEY))
            .map(result -> String.join(
                "\t", result.key(), Objects.toString(result.value(), "(deleted)"), result.timestamp().toString()))
            .toList();
    }
}
