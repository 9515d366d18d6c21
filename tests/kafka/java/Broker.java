import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.ThreadLocalRandom;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;

/**
 * Runs Apache Kafka for tests/services.sh. Usage: Broker SETTINGS DIRECTORY
 *
 * <p>The first start picks the ports and formats the directory, in this same JVM. A file
 * extra.properties there adds settings, and its `listeners` come on top of the usual two.
 */
public final class Broker {
    private Broker() {}

    public static void main(String[] arguments) throws Exception {
        Path directory = Path.of(arguments[1]);
        Path file = directory.resolve("server.properties");
        if (!Files.exists(file)) {
            format(Path.of(arguments[0]), directory, file);
        }
        Properties settings = load(file);
        KafkaRaftServer server = new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM);
        server.startup();
        String address = settings.getProperty("listeners").split(",")[0].replace("PLAINTEXT://", "");
        Files.writeString(directory.resolve("address"), address + "\n");
        server.awaitShutdown();
    }

    private static Properties load(Path file) throws IOException {
        Properties settings = new Properties();
        if (Files.exists(file)) {
            try (Reader reader = Files.newBufferedReader(file)) {
                settings.load(reader);
            }
        }
        return settings;
    }

    private static void format(Path defaults, Path directory, Path file) throws IOException {
        Properties settings = load(defaults);
        settings.putAll(load(directory.resolve("extra.properties")));
        int port = freePorts();
        String controller = "127.0.0.1:" + (port + 1);
        String more = settings.containsKey("listeners") ? "," + settings.getProperty("listeners") : "";
        settings.setProperty("listeners", "PLAINTEXT://127.0.0.1:" + port + ",CONTROLLER://" + controller + more);
        settings.setProperty("controller.quorum.voters", "1@" + controller);
        settings.setProperty("log.dirs", directory.resolve("data").toString());
        try (Writer writer = Files.newBufferedWriter(file)) {
            settings.store(writer, null);
        }
        String[] command = {"format", "--config", file.toString(), "--cluster-id=" + Uuid.randomUuid()};
        if (StorageTool.execute(command, System.out) != 0) {
            throw new IOException("cannot format " + directory);
        }
    }

    /** Two in a row, below those that the kernel deals out: they must stay free while the broker is down. */
    private static int freePorts() {
        while (true) {
            int port = 2 * ThreadLocalRandom.current().nextInt(10_000, 16_000);
            if (isFree(port) && isFree(port + 1)) {
                return port;
            }
        }
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException taken) {
            return false;
        }
    }
}
