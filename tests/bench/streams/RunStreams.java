import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerInterceptor;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyConfig;

/**
 * Runs a workload in Kafka Streams. Usage: RunStreams WORKLOAD INPUT FILE [SETTING=VALUE...] -- OUT...
 *
 * <p>Each OUT is one pass over the input, by a new application in this same JVM. FILE gets a line for
 * each, with the seconds of CPU time and of wall time from its first record to its last commit.
 * If FILE is "-", the first pass never ends.
 */
public final class RunStreams {
    private static final long POLL_MS = 100;
    private static final long QUIET_NANOS = 1_500_000_000L;

    private record Moment(long cpuNanos, long wallNanos) {
        static Moment now() {
            return new Moment(ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos(),
                    System.nanoTime());
        }
    }

    private static volatile Moment firstRecord;

    public static final class Starter implements ConsumerInterceptor<byte[], byte[]> {
        @Override
        public ConsumerRecords<byte[], byte[]> onConsume(ConsumerRecords<byte[], byte[]> records) {
            if (firstRecord == null && !records.isEmpty()) {
                firstRecord = Moment.now();
            }
            return records;
        }

        @Override
        public void onCommit(Map<TopicPartition, OffsetAndMetadata> offsets) {}

        @Override
        public void configure(Map<String, ?> settings) {}

        @Override
        public void close() {}
    }

    private RunStreams() {}

    private static KafkaStreams start(Properties settings, String workload, String input, String out) {
        firstRecord = null;
        settings.setProperty("application.id", "streams-" + out);
        settings.setProperty("main.consumer.interceptor.classes", Starter.class.getName());
        StreamsBuilder graph = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
        KafkaStreams streams = new KafkaStreams(Workloads.build(graph, workload, input, out).build(), settings);
        streams.setUncaughtExceptionHandler(failure -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        streams.start();
        return streams;
    }

    private static long sumOfEnds(Admin admin, List<String> topics) throws Exception {
        Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
        for (String topic : topics) {
            for (int partition = 0; partition < Topics.PARTITIONS; partition++) {
                wanted.put(new TopicPartition(topic, partition), OffsetSpec.latest());
            }
        }
        return admin.listOffsets(wanted).all().get().values().stream().mapToLong(one -> one.offset()).sum();
    }

    /** The last time at which anything was written, once the input is committed and all is quiet. */
    private static Moment awaitEnd(Admin admin, String input, String out) throws Exception {
        List<String> outputs = admin.listTopics().names().get().stream().filter(name -> name.startsWith(out)).toList();
        long total = sumOfEnds(admin, List.of(input));
        for (long committed = 0; committed < total; ) {
            Thread.sleep(POLL_MS);
            var offsets = admin.listConsumerGroupOffsets("streams-" + out).partitionsToOffsetAndMetadata().get();
            committed = offsets.entrySet().stream().filter(one -> one.getKey().topic().equals(input))
                    .mapToLong(one -> one.getValue() == null ? 0 : one.getValue().offset()).sum();
        }
        Moment last = Moment.now();
        for (long seen = sumOfEnds(admin, outputs); System.nanoTime() < last.wallNanos + QUIET_NANOS; ) {
            Thread.sleep(POLL_MS);
            long ends = sumOfEnds(admin, outputs);
            last = ends > seen ? Moment.now() : last;
            seen = ends;
        }
        return last;
    }

    public static void main(String[] arguments) throws Exception {
        List<String> words = List.of(arguments);
        Properties settings = new Properties();
        for (String setting : words.subList(3, words.indexOf("--"))) {
            settings.setProperty(setting.split("=")[0], setting.split("=")[1]);
        }
        Admin admin = Admin.create(Map.of("bootstrap.servers", settings.getProperty("bootstrap.servers")));
        StringBuilder costs = new StringBuilder();
        for (String out : words.subList(words.indexOf("--") + 1, words.size())) {
            try (KafkaStreams streams = start(settings, arguments[0], arguments[1], out)) {
                Thread.sleep(arguments[2].equals("-") ? Long.MAX_VALUE : 0);
                Moment end = awaitEnd(admin, arguments[1], out);
                costs.append((end.cpuNanos - firstRecord.cpuNanos) / 1e9).append(' ');
                costs.append((end.wallNanos - firstRecord.wallNanos) / 1e9).append('\n');
            }
        }
        Files.writeString(Path.of(arguments[2]), costs);
        Runtime.getRuntime().halt(0);
    }
}
