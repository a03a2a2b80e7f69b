import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;

/** The user functions of the Nexmark queries. They use Flink's own strings, which saves converting them. */
public class Functions {
    /** Counts the letter c. */
    public static class CountC extends ScalarFunction {
        public long eval(@DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text) {
            long count = 0;
            for (byte b : text.toBytes()) {
                if (b == 'c') count++;
            }
            return count;
        }
    }

    /** Looks a key up in the CSV file that the job parameter "side" names, which it holds in memory. */
    public static class SideValue extends ScalarFunction {
        private final Map<Long, StringData> values = new HashMap<>();

        @Override
        public void open(FunctionContext context) throws IOException {
            for (String line : Files.readAllLines(Path.of(context.getJobParameter("side", "")))) {
                String[] fields = line.split(",");
                values.put(Long.valueOf(fields[0]), StringData.fromString(fields[1]));
            }
        }

        public @DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData eval(Long key) {
            return values.get(key);
        }
    }
}
