import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Reads a topic from its start to its present end, outside any group; or sits in a group. */
final class Consuming {
    private final String address;
    private final Topics topics;
    private KafkaConsumer<byte[], byte[]> member;

    Consuming(String address, Topics topics) {
        this.address = address;
        this.topics = topics;
    }

    private static String text(byte[] bytes) {
        return new String(bytes, ISO_8859_1);
    }

    private static Map<String, Object> describe(ConsumerRecord<byte[], byte[]> record) {
        List<List<String>> headers = new ArrayList<>();
        for (Header one : record.headers()) {
            headers.add(one.value() == null ? List.of(one.key()) : List.of(one.key(), text(one.value())));
        }
        Map<String, Object> facts = new HashMap<>(Map.of(
                "partition", record.partition(), "offset", record.offset(), "time", record.timestamp(),
                "headers", headers));
        if (record.key() != null) {
            facts.put("key", text(record.key()));
        }
        if (record.value() != null) {
            facts.put("value", text(record.value()));
        }
        return facts;
    }

    void join(String group, String topic, String protocol) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", address, "group.id", group, "group.protocol", protocol,
                "enable.auto.commit", false, "client.id", "java-member");
        member = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        member.subscribe(List.of(topic));
        while (member.assignment().isEmpty()) {
            member.poll(Duration.ofMillis(20));
        }
    }

    void leave() {
        member.close();
    }

    List<Map<String, Object>> consume(String topic, boolean uncommitted) throws Exception {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", address, "isolation.level", uncommitted ? "read_uncommitted" : "read_committed",
                "fetch.max.wait.ms", 10, "max.poll.records", 10_000, "enable.metrics.push", false);
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions = topics.partitions(topic);
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(one -> consumer.position(one) < ends.get(one))) {
                consumer.poll(Duration.ofMillis(20)).forEach(records::add);
            }
        }
        records.sort(Comparator.comparingInt(ConsumerRecord::partition));
        return records.stream().map(Consuming::describe).toList();
    }
}
