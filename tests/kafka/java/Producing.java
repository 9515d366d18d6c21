import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes records. Each request gets a new producer, which knows the topic as it is now. */
final class Producing {
    private final String address;
    private KafkaProducer<byte[], byte[]> inTransaction;

    Producing(String address) {
        this.address = address;
    }

    private static byte[] bytes(JsonNode text) {
        return text.isTextual() ? text.asText().getBytes(ISO_8859_1) : null;
    }

    private static ProducerRecord<byte[], byte[]> record(String topic, JsonNode given) {
        ProducerRecord<byte[], byte[]> record = new ProducerRecord<>(
                topic,
                given.has("partition") ? given.get("partition").asInt() : null,
                given.has("time") ? given.get("time").asLong() : null,
                bytes(given.path("key")),
                bytes(given.path("value")));
        given.path("headers").forEach(header -> record.headers().add(header.get(0).asText(), bytes(header.path(1))));
        return record;
    }

    /** Gives the partition of each record, from the first round. */
    List<Integer> produce(String topic, JsonNode request, Map<String, String> extra) throws Exception {
        Map<String, Object> settings = new HashMap<>(Map.of(
                "bootstrap.servers", address, "retry.backoff.ms", 10, "max.request.size", 32 << 20,
                "batch.size", 256 << 10, "enable.metrics.push", false));
        if (request.has("transaction")) {
            settings.put("transactional.id", UUID.randomUUID().toString());
        }
        settings.putAll(extra);
        var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
        if (request.has("transaction")) {
            producer.initTransactions();
            producer.beginTransaction();
        }
        List<Future<RecordMetadata>> sent = new ArrayList<>();
        for (int round = 0; round < request.path("rounds").asInt(1); round++) {
            request.get("records").forEach(given -> sent.add(producer.send(record(topic, given))));
        }
        producer.flush();
        List<Integer> partitions = new ArrayList<>();
        for (Future<RecordMetadata> one : sent) {
            partitions.add(one.get().partition());
        }
        String outcome = request.path("transaction").asText();
        if (outcome.equals("open")) {
            inTransaction = producer;
        } else {
            finish(producer, outcome);
        }
        return partitions.subList(0, request.get("records").size());
    }

    void endTransaction(String outcome) {
        finish(inTransaction, outcome);
    }

    private static void finish(KafkaProducer<byte[], byte[]> producer, String outcome) {
        if (outcome.equals("commit")) {
            producer.commitTransaction();
        } else if (outcome.equals("abort")) {
            producer.abortTransaction();
        }
        producer.close(Duration.ofSeconds(30));
    }
}
