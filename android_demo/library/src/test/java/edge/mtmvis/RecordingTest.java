package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import edge.mtmvis.testing.Project;
import edge.mtmvis.testing.Project.Reading;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.json.JSONObject;
import org.junit.Test;

public class RecordingTest {
    private static final List<String> PHONE = List.of("acc", "gyro");

    static File record(String label, List<Reading> readings) throws IOException {
        var file = new File(Project.scratch(), "recording");
        try (var writer = new Recording.Writer(file, label, "phone", PHONE)) {
            for (Reading r : readings) {
                writer.add(PHONE.indexOf(r.sensor()), r.timeNs(), r.x(), r.y(), r.z());
            }
        }
        return file;
    }

    private static byte[] table(File file, String name, String language) throws IOException {
        Locale before = Locale.getDefault();
        Locale.setDefault(Locale.forLanguageTag(language));
        try (var out = new ByteArrayOutputStream()) {
            new Recording(file).writeCsv(out, "wearer", name);
            return out.toByteArray();
        } finally {
            Locale.setDefault(before);
        }
    }

    @Test
    public void trainReadsSavedRecordingsWithTheirLabels() throws Exception {
        File folder = Project.scratch(), data = new File(folder, "data");
        List<String> labels = List.of("=1+1", "eating, \"seated\"", "<b>Zähne 🪥");
        for (int i = 0; i < labels.size(); i++) {
            File file = record(
                    labels.get(i),
                    Project.motion(List.of("walking", "sitting", "brushing").get(i), 0, 30));
            byte[] table = table(file, "r" + i, "en");
            assertArrayEquals(table, table(file, "r" + i, "de"));
            assertArrayEquals(table, table(file, "r" + i, "ar-EG"));
            Disk.write(new File(data, i + ".csv"), table);
        }
        assertFalse(Files.readString(new File(data, "0.csv").toPath()).matches("(?s).*,\"?=.*"));
        String report = Project.run("edge_mtmvis", "train", data, "--out", folder + "/model", "--steps", 20, "--json");
        assertEquals(
                Set.copyOf(labels),
                new JSONObject(report).getJSONObject("labels").keySet());
    }

    @Test
    public void aFileThatWasCutShortKeepsWhatItHas() throws Exception {
        File file = record("walking", Project.motion("walking", 0, 20));
        try (var cut = new RandomAccessFile(file, "rw");
                var recognizer = Recognizer.load(BUNDLE)) {
            cut.setLength(file.length() / 2);
            var recording = new Recording(file);
            assertEquals(10, recording.seconds(), 0.1);
            assertEquals(7, recording.stages(recognizer).get(0).windows());
            cut.setLength(1000);
            assertThrows(IllegalArgumentException.class, () -> new Recording(file).stages(recognizer));
        }
    }

    @Test
    public void aLongRecordingMakesSeveralStages() throws Exception {
        var file = new File(Project.scratch(), "recording");
        try (var writer = new Recording.Writer(file, "still", "watch", List.of("mag", "acc"))) {
            for (int i = 1; i <= 25 * 4101; i++) {
                writer.add(1, i * 50_000_000L, 0, 0, 9.8f);
            }
        }
        try (var recognizer = Recognizer.load(BUNDLE)) {
            List<Stage> stages = new Recording(file).stages(recognizer);
            assertEquals(List.of(4096, 4), stages.stream().map(Stage::windows).toList());
        }
    }

    @Test
    public void labelsFollowTheServersRules() {
        assertEquals("é", Stage.checkedName(" e\u0301 "));
        for (String bad : List.of(" ", "a\nb", "x".repeat(101), "\ud83e")) {
            var failure = assertThrows(IllegalArgumentException.class, () -> Stage.checkedName(bad));
            assertTrue(failure.getMessage().startsWith("A name"));
        }
    }
}
