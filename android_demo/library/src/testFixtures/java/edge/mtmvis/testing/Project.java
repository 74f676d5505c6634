package edge.mtmvis.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.json.JSONObject;

/** The Python side of the repository, for tests. */
public final class Project {
    public record Reading(String view, String sensor, long timeNs, float x, float y, float z) {}

    public static final File ROOT = new File(System.getProperty("mtmvis.root"));
    public static final File VECTORS = new File(ROOT, "export/vectors"), BUNDLE = new File(VECTORS, "bundle");
    private static File activities;

    private Project() {}

    /** {@code python -m ...}, with $PYTHON or the repository's environment. */
    public static ProcessBuilder python(Object... arguments) {
        var command =
                new ArrayList<>(List.of(System.getenv().getOrDefault("PYTHON", ROOT + "/.venv/bin/python"), "-m"));
        for (Object argument : arguments) {
            command.add(argument.toString());
        }
        return new ProcessBuilder(command).directory(ROOT).redirectError(ProcessBuilder.Redirect.INHERIT);
    }

    public static String run(Object... arguments) throws Exception {
        Process process = python(arguments).start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertEquals(output, 0, process.waitFor());
        return output;
    }

    /** It is deleted when the tests end. */
    public static File scratch() throws IOException {
        Path folder = Files.createTempDirectory("mtmvis");
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            try (var paths = Files.walk(folder)) {
                paths.sorted(Comparator.reverseOrder())
                        .forEach(path -> path.toFile().delete());
            } catch (IOException failure) {
                failure.printStackTrace();
            }
        }));
        return folder.toFile();
    }

    public static JSONObject manifest(File bundle) throws IOException {
        return new JSONObject(new String(Files.readAllBytes(new File(bundle, "manifest.json").toPath()), UTF_8));
    }

    /** The reference bundle's manifest, as one person's. */
    public static byte[] manifestOf(String subject) throws IOException {
        return signed(manifest(BUNDLE).put("subject", subject));
    }

    /** A copy of the reference bundle, in which that activity is an event. */
    public static File bundleWithEvent(String label) throws IOException {
        File folder = scratch();
        for (File file : BUNDLE.listFiles()) {
            Files.copy(file.toPath(), new File(folder, file.getName()).toPath());
        }
        var rule = Map.of("label", label, "least_s", 1, "least_gap_s", 1);
        var events = new JSONObject(Map.of("lag_s", 0.75, "activities", List.of(rule)));
        Files.write(new File(folder, "manifest.json").toPath(), signed(manifest(folder).put("events", events)));
        return folder;
    }

    /** An edited manifest's file, under a checksum that is right. */
    public static byte[] signed(JSONObject manifest) {
        String zeros = "0".repeat(64), text = manifest.put("checksum", zeros).toString();
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256")
                    .digest(text.replace(" ", "").getBytes(UTF_8));
            return text.replace(zeros, HexFormat.of().formatHex(digest)).getBytes(UTF_8);
        } catch (NoSuchAlgorithmException required) {
            throw new AssertionError(required);
        }
    }

    public static File fixtures(String what) throws Exception {
        File folder = scratch();
        run("android_demo.tools.fixtures", what, folder);
        return folder;
    }

    public static List<Reading> readings(File table) throws IOException {
        var readings = new ArrayList<Reading>();
        List<String> lines = Files.readAllLines(table.toPath());
        for (String line : lines.subList(1, lines.size())) {
            String[] c = line.split(",");
            readings.add(new Reading(
                    c[0],
                    c[1],
                    1000 * Long.parseLong(c[2]),
                    Float.parseFloat(c[3]),
                    Float.parseFloat(c[4]),
                    Float.parseFloat(c[5])));
        }
        return readings;
    }

    /** Some of 80 s of a phone's two sensors at 50 Hz. The stored model knows all but "brushing". */
    public static synchronized List<Reading> motion(String activity, int fromS, int toS) throws Exception {
        if (activities == null) {
            activities = fixtures("activities");
        }
        return readings(new File(activities, activity + ".csv")).subList(100 * fromS, 100 * toS);
    }
}
