import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs Flink SQL as a streaming job in a mini-cluster inside this JVM, to the end of its input.
 *
 * <p>Usage: RunSql INPUT KEY=VALUE... -- FILE.sql...
 *
 * <p>A blank line follows each statement's semicolon, and $INPUT stands for the input's path.
 */
public final class RunSql {
    public static void main(String[] arguments) throws Exception {
        List<String> words = List.of(arguments);
        int divider = words.indexOf("--");
        TableEnvironment tables = environment(words.subList(1, divider));
        String input = "'" + words.get(0).replace("'", "''") + "'";
        for (String file : words.subList(divider + 1, words.size())) {
            for (String statement : Files.readString(Path.of(file)).split("(?<=;)\n\n")) {
                tables.executeSql(statement.replace("$INPUT", input)).await();
            }
        }
    }

    private static TableEnvironment environment(List<String> settings) {
        Configuration configuration = new Configuration();
        // Flink wants an absolute URI. Without one, it would keep its checkpoints in memory.
        Path checkpoints = Path.of("../checkpoints").toAbsolutePath().normalize();
        configuration.setString("execution.checkpointing.dir", "file://" + checkpoints);
        for (String setting : settings) {
            String[] keyAndValue = setting.split("=", 2);
            configuration.setString(keyAndValue[0], keyAndValue[1]);
        }
        return TableEnvironment.create(
            EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(configuration).build());
    }
}
