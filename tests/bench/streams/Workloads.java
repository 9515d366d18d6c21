import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.TimeWindows;

/**
 * The workloads in Kafka Streams. Each binds only the members that it needs, which is Jackson's
 * quickest way, and uses its input's keys, which spares a repartition topic.
 */
final class Workloads {
    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private static final Serde<byte[]> BYTES = Serdes.ByteArray();
    private static final Serde<String> TEXT = Serdes.String();

    record Name(String first, String last) {}
    record Street(long number, String name) {}
    record Coordinates(String latitude, String longitude) {}
    record Zone(String offset, String description) {}
    record Location(Street street, String city, String state, String country, JsonNode postcode,
            Coordinates coordinates, Zone timezone) {}
    record Birth(String date) {}
    record Person(String gender, Name name, Location location, String email, Birth dob, String nat) {}
    record Address(String addr1, JsonNode postcode, String city, String state, String country, String latitude,
            String longitude, String tzOffset, String tzDesc) {}
    record Contact(String firstName, String lastName, String gender, String birthDate, String nationality,
            String email, Address addr) {}
    record Status(int status) {}
    record Request(long ts, long bytes) {}
    record Traffic(long requests, long bytes) {}
    record Report(String user, long start, long requests, long bytes) {}
    record User(boolean deleted, String country, int age, long income) {}

    private Workloads() {}

    private static <T> Serde<T> json(Class<T> type) {
        ObjectReader reader = JSON.readerFor(type);
        ObjectWriter writer = JSON.writerFor(type);
        return Serdes.serdeFrom((topic, value) -> {
            try {
                return value == null ? null : writer.writeValueAsBytes(value);
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }, (topic, bytes) -> {
            try {
                return bytes == null ? null : reader.<T>readValue(bytes);
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        });
    }

    private static Contact contact(Person person) {
        Location at = person.location;
        Address address = new Address(at.street.number + " " + at.street.name, at.postcode, at.city, at.state,
                at.country, at.coordinates.latitude, at.coordinates.longitude, at.timezone.offset,
                at.timezone.description);
        return new Contact(person.name.first, person.name.last, person.gender, person.dob.date, person.nat,
                person.email, address);
    }

    private static void translate(StreamsBuilder graph, String input, String out) {
        String us = out + "us";
        String rest = out + "rest";
        graph.stream(input, Consumed.with(BYTES, json(Person.class)))
                .mapValues(Workloads::contact)
                .to((key, entry, context) -> entry.addr.country.equals("United States") ? us : rest,
                        Produced.with(BYTES, json(Contact.class)));
    }

    private static void filter(StreamsBuilder graph, String input, String out) {
        Deserializer<Status> reader = json(Status.class).deserializer();
        graph.stream(input, Consumed.with(BYTES, BYTES))
                .filter((key, bytes) -> reader.deserialize(input, bytes).status >= 500)
                .to(out + "errors", Produced.with(BYTES, BYTES));
    }

    private static void mutate(StreamsBuilder graph, String input, String out) {
        Serde<ObjectNode> tree = json(ObjectNode.class);
        graph.stream(input, Consumed.with(BYTES, tree))
                .mapValues(request -> {
                    request.put("level", request.get("status").intValue() >= 500 ? "error" : "info").remove("ip");
                    return request;
                })
                .to(out + "logs", Produced.with(BYTES, tree));
    }

    private static void window(StreamsBuilder graph, String input, String out) {
        Serde<Traffic> packed = Serdes.serdeFrom(
                (topic, sums) -> ByteBuffer.allocate(16).putLong(sums.requests).putLong(sums.bytes).array(),
                (topic, bytes) -> bytes == null ? null
                        : new Traffic(ByteBuffer.wrap(bytes).getLong(0), ByteBuffer.wrap(bytes).getLong(8)));
        graph.stream(input, Consumed.with(TEXT, json(Request.class))
                        .withTimestampExtractor((record, latest) -> ((Request) record.value()).ts))
                .groupByKey()
                .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(1), Duration.ofSeconds(2)))
                .aggregate(() -> new Traffic(0, 0),
                        (user, request, sums) -> new Traffic(sums.requests + 1, sums.bytes + request.bytes),
                        Materialized.with(TEXT, packed))
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream()
                .map((key, sums) -> KeyValue.pair(key.key(),
                        new Report(key.key(), key.window().start(), sums.requests, sums.bytes)))
                .to(out + "traffic", Produced.with(TEXT, json(Report.class)));
    }

    private static void table(StreamsBuilder graph, String input, String out) {
        Serde<User> users = json(User.class);
        graph.stream(input, Consumed.with(TEXT, users))
                .mapValues(change -> change.deleted ? null : change)
                .toTable(Materialized.with(TEXT, users))
                .filter((id, user) -> user.age >= 18)
                .groupBy((id, user) -> KeyValue.pair(user.country, user.income), Grouped.with(TEXT, Serdes.Long()))
                .reduce(Long::sum, (total, income) -> total - income)
                .toStream()
                .to(out + "changes", Produced.with(TEXT, json(Long.class)));
    }

    /** `out` opens the names of the output topics. */
    static StreamsBuilder build(StreamsBuilder graph, String workload, String input, String out) {
        switch (workload) {
            case "translate" -> translate(graph, input, out);
            case "filter" -> filter(graph, input, out);
            case "mutate" -> mutate(graph, input, out);
            case "window" -> window(graph, input, out);
            case "table" -> table(graph, input, out);
            default -> throw new IllegalArgumentException("there is no workload " + workload);
        }
        return graph;
    }
}
