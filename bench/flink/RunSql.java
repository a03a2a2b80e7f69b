import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Runs Flink SQL scripts in this JVM, in streaming mode. Each line of standard input is a command,
 * with tabs between its words, and is answered with the line "done":
 *
 * <pre>
 * gc                 collects garbage
 * run SCRIPT         runs a script; the rows of its query go to a blackhole
 * run SCRIPT RESULT  the same, but the query's final rows go to a CSV file
 * </pre>
 *
 * A statement ends with ";" at the end of a line. Every SET applies to the whole script, and the last one wins.
 */
public class RunSql {
    private static final Pattern SET = Pattern.compile("(?is)SET\\s+'([^']+)'\\s*=\\s*'([^']*)'");

    public static void main(String[] args) {
        var commands = new BufferedReader(new InputStreamReader(System.in));
        try {
            for (String line; (line = commands.readLine()) != null; ) {
                String[] words = line.split("\t");
                if (words[0].equals("gc")) System.gc();
                else run(Path.of(words[1]), words.length > 2 ? Path.of(words[2]) : null);
                System.out.println("done");
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    private static void run(Path script, Path result) throws Exception {
        Configuration settings = embedded();
        List<String> statements = new ArrayList<>();
        for (String text : Files.readString(script).replaceAll("(?m)^\\s*--.*$", "").split("(?m);\\s*$")) {
            Matcher set = SET.matcher(text.strip());
            if (set.matches()) settings.setString(set.group(1), set.group(2));
            else if (!text.isBlank()) statements.add(text.strip());
        }
        TableEnvironment tables = TableEnvironment.create(settings);
        for (String statement : statements) {
            if (!statement.matches("(?is)(SELECT|WITH)\\b.*")) tables.executeSql(statement).await();
            else if (result != null) save(tables.sqlQuery(statement), result);
            else tables.sqlQuery(statement).executeInsert(TableDescriptor.forConnector("blackhole").build()).await();
        }
    }

    private static Configuration embedded() {
        var settings = new Configuration();
        settings.setString("execution.runtime-mode", "streaming");
        settings.setString("parallelism.default", String.valueOf(Runtime.getRuntime().availableProcessors()));
        for (String key : List.of("rest.address", "rest.bind-address", "jobmanager.rpc.address",
                "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host")) {
            settings.setString(key, "127.0.0.1");
        }
        settings.setString("rest.bind-port", "0");
        return settings;
    }

    /** Applies a query's insertions and retractions, and writes the rows that remain. */
    private static void save(Table query, Path result) throws IOException {
        Map<String, Integer> copies = new HashMap<>();
        query.execute().collect().forEachRemaining(row -> {
            boolean adds = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER;
            copies.merge(line(row), adds ? 1 : -1, (a, b) -> a + b == 0 ? null : a + b);
        });
        try (var out = new PrintWriter(Files.newBufferedWriter(result))) {
            out.println(String.join(",", query.getResolvedSchema().getColumnNames()));
            copies.forEach((line, count) -> out.print((line + "\n").repeat(count)));
        }
    }

    private static String line(Row row) {
        List<String> fields = new ArrayList<>();
        for (int i = 0; i < row.getArity(); i++) {
            Object value = row.getField(i);
            if (value instanceof LocalDateTime time) value = DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time);
            fields.add(value == null ? "" : '"' + value.toString().replace("\"", "\"\"") + '"');
        }
        return String.join(",", fields);
    }
}
