import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.Map;

/**
 * Kafka's own client, driven by tests/support/kafka.lua. Usage: Tool ADDRESS
 *
 * <p>Each line of input is a request in JSON, and gets one line of output. Both are read as
 * Latin-1, so that a string can hold any bytes.
 */
public final class Tool {
    private final Topics topics;
    private final Producing producing;
    private final Consuming consuming;

    private Tool(String address) {
        topics = new Topics(address);
        producing = new Producing(address);
        consuming = new Consuming(address, topics);
    }

    public static void main(String[] arguments) throws Exception {
        ObjectMapper json = new ObjectMapper();
        Tool tool = new Tool(arguments[0]);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, ISO_8859_1));
        PrintStream output = new PrintStream(System.out, true, ISO_8859_1);
        for (String line; (line = input.readLine()) != null; ) {
            Map<String, Object> answer;
            try {
                answer = Map.of("result", tool.run(json.readTree(line)));
            } catch (Exception failure) {
                answer = Map.of("error", failure.toString());
            }
            output.println(json.writeValueAsString(answer));
        }
        Runtime.getRuntime().halt(0);
    }

    private Object run(JsonNode request) throws Exception {
        String topic = request.path("topic").asText();
        String group = request.path("group").asText();
        switch (request.get("do").asText()) {
            case "create" -> topics.create(topic, request.get("partitions").asInt(), settings(request));
            case "grow" -> topics.grow(topic, request.get("partitions").asInt());
            case "configure" -> topics.configure(topic, settings(request));
            case "forget_groups" -> topics.forgetGroups(group);
            case "delete" -> topics.delete(topic);
            case "trim" -> topics.trim(topic, request.get("partition").asInt(), request.get("before").asLong());
            case "set_offsets" -> topics.setOffsets(group, topic, request.get("offsets"));
            case "add_user" -> topics.addUser(request.get("name").asText(), request.get("password").asText());
            case "restrict" -> topics.restrict(request.get("kind").asText(), request.get("name").asText(),
                    request.get("operation").asText());
            case "end_transaction" -> producing.endTransaction(request.get("outcome").asText());
            case "join" -> consuming.join(group, topic, request.get("protocol").asText());
            case "leave" -> consuming.leave();
            case "ends" -> {
                return topics.ends(topic);
            }
            case "offsets" -> {
                return topics.offsets(group, topic);
            }
            case "members" -> {
                return topics.members(group);
            }
            case "produce" -> {
                return producing.produce(topic, request, settings(request));
            }
            case "consume" -> {
                return consuming.consume(topic, request.path("uncommitted").asBoolean());
            }
            default -> throw new IllegalArgumentException("no such request");
        }
        return true;
    }

    private static Map<String, String> settings(JsonNode request) {
        Map<String, String> settings = new HashMap<>();
        request.path("config").properties().forEach(one -> settings.put(one.getKey(), one.getValue().asText()));
        return settings;
    }
}
