import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedOutputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * The benchmark's work on topics. Usage: Topics ADDRESS followed by one of
 *
 * <pre>
 * create TOPIC...
 * delete PREFIX                       every topic that has it in its name
 * load TOPIC FILE KEY                 JSON Lines, keyed by the member KEY
 * dump TOPIC FILE [TOPIC FILE...]     lines of the committed values; with a key in front, if they are numbers
 * pace INPUT OUTPUT FILE RATE COUNT   prints the seconds from each record's sending to its committed result
 * </pre>
 */
public final class Topics {
    static final int PARTITIONS = 2;
    private static final ObjectMapper JSON = new ObjectMapper();

    private final String address;

    private Topics(String address) {
        this.address = address;
    }

    private KafkaProducer<byte[], byte[]> producer(int lingerMs) {
        return new KafkaProducer<>(Map.of("bootstrap.servers", address, "linger.ms", lingerMs, "batch.size", 262_144),
                new ByteArraySerializer(), new ByteArraySerializer());
    }

    private KafkaConsumer<byte[], byte[]> consumer(String topic) {
        Map<String, Object> settings = Map.of("bootstrap.servers", address, "isolation.level", "read_committed",
                "auto.offset.reset", "earliest");
        var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        consumer.assign(IntStream.range(0, PARTITIONS).mapToObj(one -> new TopicPartition(topic, one)).toList());
        return consumer;
    }

    /** If the events have times, each partition ends with a much later one, which closes all their windows. */
    private void load(String topic, Path file, String keyName) throws Exception {
        try (var producer = producer(100); var lines = Files.newBufferedReader(file)) {
            long latest = 0;
            for (String line; (line = lines.readLine()) != null; ) {
                JsonNode event = JSON.readTree(line);
                latest = Math.max(latest, event.path("ts").asLong());
                producer.send(new ProducerRecord<>(topic, event.get(keyName).asText().getBytes(UTF_8),
                        line.getBytes(UTF_8)));
            }
            String closer = "{\"ts\":%d,\"user\":\"end\",\"status\":200,\"bytes\":0}".formatted(latest + 600_000);
            for (int partition = 0; latest > 0 && partition < PARTITIONS; partition++) {
                producer.send(new ProducerRecord<>(topic, partition, "end".getBytes(UTF_8), closer.getBytes(UTF_8)));
            }
        }
    }

    private void dump(String topic, Path file) throws Exception {
        try (var consumer = consumer(topic); OutputStream out = new BufferedOutputStream(Files.newOutputStream(file))) {
            Map<TopicPartition, Long> ends = consumer.endOffsets(consumer.assignment());
            while (ends.keySet().stream().anyMatch(one -> consumer.position(one) < ends.get(one))) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    boolean isNumber = record.value()[0] != '{';
                    out.write(!isNumber ? record.value() : "[%s,%s]".formatted(
                            JSON.writeValueAsString(new String(record.key(), UTF_8)),
                            new String(record.value(), UTF_8)).getBytes(UTF_8));
                    out.write('\n');
                }
            }
        }
    }

    /** The clock starts when a record is due, so a sender that falls behind hides nothing. */
    private void sendPaced(String topic, List<String> lines, int rate, int count) {
        try (var producer = producer(0)) {
            producer.partitionsFor(topic);
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) {
                long due = start + i * 1_000_000_000L / rate;
                while (System.nanoTime() < due) {
                    LockSupport.parkNanos(due - System.nanoTime());
                }
                var record = new ProducerRecord<>(topic, ("k" + i).getBytes(UTF_8),
                        lines.get(i % lines.size()).getBytes(UTF_8));
                record.headers().add("due", ByteBuffer.allocate(8).putLong(due).array());
                producer.send(record);
            }
        }
    }

    private void pace(String input, String output, Path file, int rate, int count) throws Exception {
        List<String> lines = Files.lines(file).limit(count).toList();
        StringBuilder report = new StringBuilder();
        try (var consumer = consumer(output)) {
            consumer.poll(Duration.ofMillis(500));
            new Thread(() -> sendPaced(input, lines, rate, count)).start();
            for (int seen = 0; seen < count; ) {
                var records = consumer.poll(Duration.ofSeconds(60));
                long now = System.nanoTime();
                if (records.isEmpty() && records.nextOffsets().isEmpty()) {
                    throw new IllegalStateException("no result has come for a minute");
                }
                for (var record : records) {
                    long due = ByteBuffer.wrap(record.headers().lastHeader("due").value()).getLong();
                    report.append((now - due) / 1e9).append('\n');
                    seen++;
                }
            }
        }
        System.out.print(report);
    }

    private void administer(String action, List<String> names) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", address))) {
            if (action.equals("create")) {
                admin.createTopics(names.stream().map(one -> new NewTopic(one, PARTITIONS, (short) 1)).toList())
                        .all().get();
            } else {
                var all = admin.listTopics().names().get();
                admin.deleteTopics(all.stream().filter(one -> one.contains(names.get(0))).toList()).all().get();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Topics self = new Topics(arguments[0]);
        List<String> rest = List.of(arguments).subList(2, arguments.length);
        switch (arguments[1]) {
            case "create", "delete" -> self.administer(arguments[1], rest);
            case "load" -> self.load(rest.get(0), Path.of(rest.get(1)), rest.get(2));
            case "pace" -> self.pace(rest.get(0), rest.get(1), Path.of(rest.get(2)), Integer.parseInt(rest.get(3)),
                    Integer.parseInt(rest.get(4)));
            case "dump" -> {
                for (int i = 0; i < rest.size(); i += 2) {
                    self.dump(rest.get(i), Path.of(rest.get(i + 1)));
                }
            }
            default -> throw new IllegalArgumentException("there is no action " + arguments[1]);
        }
    }
}
