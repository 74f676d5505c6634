package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static edge.mtmvis.testing.Project.VECTORS;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONObject;
import org.junit.Test;

/** The reference vectors in export/, a test for each step. */
public class VectorsTest {
    private static String text(String name) throws IOException {
        return Files.readString(new File(VECTORS, name).toPath());
    }

    private static List<JSONObject> objects(JSONArray array) {
        var found = new ArrayList<JSONObject>();
        array.forEach(item -> found.add((JSONObject) item));
        assertFalse(found.isEmpty());
        return found;
    }

    private static List<JSONObject> cases(String name) throws IOException {
        return objects(new JSONArray(text(name)));
    }

    static float[] flat(JSONArray nested) {
        return Json.floats(new JSONArray("[" + nested.toString().replaceAll("[\\[\\]]", "") + "]"));
    }

    private static float[] row(JSONObject from, String key, int window) {
        return flat(from.getJSONArray(key).getJSONArray(window));
    }

    @Test
    public void readingsGiveWindows() throws IOException {
        Layout layout = Bundle.read(BUNDLE).manifest.layout;
        for (JSONObject given : cases("windows.json")) {
            String name = given.getString("name");
            var numbers = new ArrayList<Object>();
            var windower = new Windower(layout, layout.streams(), (number, startUs, window, present) -> {
                assertArrayEquals(name, row(given, "present", numbers.size()), present, 0);
                assertArrayEquals(name, row(given, "windows", numbers.size()), window, 1e-4f);
                numbers.add((int) number);
            });
            for (JSONObject stream : objects(given.getJSONArray("readings"))) {
                int source = layout.indexOf(stream.getString("view"), stream.getString("sensor"));
                double[] timeUs = LiveVectorsTest.doubles(stream.getJSONArray("time_us"));
                windower.push(source, timeUs, flat(stream.getJSONArray("xyz")));
            }
            windower.flush();
            assertEquals(name, given.getJSONArray("numbers").toList(), numbers);
        }
    }

    /** The vectors' own folder, and each one in it that has a bundle and its outputs. */
    private static List<String> folders() {
        var found = new ArrayList<>(List.of(""));
        for (File folder : VECTORS.listFiles(file -> new File(file, "outputs.json").exists())) {
            found.add(folder.getName() + "/");
        }
        assertTrue(found.containsAll(List.of("fcm-pnn/", "routines/")));
        return found;
    }

    private static void windowsGiveOutputs(Bundle bundle, String folder) throws IOException {
        List<JSONObject> windows = cases("windows.json"), outputs = cases(folder + "outputs.json");
        try (var classifier = Classifier.open(bundle, Format.ONNX, 1)) {
            for (int c = 0; c < windows.size(); c++) {
                JSONObject given = windows.get(c), expected = outputs.get(c);
                JSONArray numbers = given.getJSONArray("numbers");
                Map<String, float[]> state = Map.of();
                for (int w = 0; w < numbers.length(); w++) {
                    boolean follows = w > 0 && numbers.getInt(w) == numbers.getInt(w - 1) + 1;
                    var found = classifier.run(
                            row(given, "windows", w), row(given, "present", w), follows ? state : Map.of());
                    state = found.nextState();
                    assertArrayEquals(folder, row(expected, "probabilities", w), found.probabilities(), 1e-4f);
                    assertEquals(folder, row(expected, "unknown", w)[0], found.unknown(), 1e-3);
                    if (expected.has("descriptors")) {
                        assertArrayEquals(folder, row(expected, "descriptors", w), found.descriptors(), 1e-3f);
                    }
                    if (expected.has("routine")) {
                        assertArrayEquals(folder, row(expected, "routine", w), found.routine(), 1e-4f);
                    }
                }
            }
        }
    }

    @Test
    public void everyBundleGivesItsOutputs() throws IOException {
        for (String folder : folders()) {
            windowsGiveOutputs(Bundle.read(new File(VECTORS, folder + "bundle")), folder);
        }
    }

    @Test
    public void aBundleWithIntegerLayersPassesItsSelfCheck() throws IOException {
        Bundle bundle = Bundle.read(new File(VECTORS, "integers/bundle"));
        Classifier.open(bundle, Format.ONNX, 1).close();
        assertEquals("int8", bundle.manifest.precision);
    }

    @Test
    public void aStateAndAHeadAreBoundByTheNamesInTheSpecification() throws IOException {
        windowsGiveOutputs(Bundle.of(SpecTest.withOtherNames()), "routines/");
    }

    @Test
    public void fcmPnnCannotUpload() throws IOException {
        Manifest manifest = Bundle.read(new File(VECTORS, "fcm-pnn/bundle")).manifest;
        assertThrows(IllegalArgumentException.class, () -> new Stage(manifest));
    }

    @Test
    public void aStreamCarriesTheStateAndNamesTheRoutine() throws IOException {
        List<JSONObject> windows = cases("windows.json"), outputs = cases("routines/outputs.json");
        try (var recognizer = Recognizer.load(new File(VECTORS, "routines/bundle"))) {
            var found = new ArrayList<Prediction>();
            Stream stream = recognizer.stream(found::add);
            for (int c = 0; c < windows.size(); c++) {
                for (JSONObject given : objects(windows.get(c).getJSONArray("readings"))) {
                    long[] timeNs = given.getJSONArray("time_us").toList().stream()
                            .mapToLong(time -> 1000 * (Long) time)
                            .toArray();
                    int sensor = stream.indexOf(given.getString("view"), given.getString("sensor"));
                    stream.push(sensor, timeNs, flat(given.getJSONArray("xyz")));
                }
                stream.flush();
                assertEquals(windows.get(c).getJSONArray("numbers").length(), found.size());
                for (int w = 0; w < found.size(); w++) {
                    assertArrayEquals(
                            row(outputs.get(c), "probabilities", w),
                            found.get(w).probabilities(),
                            1e-4f);
                    assertEquals(
                            Labeller.likeliest(recognizer.manifest().routines, row(outputs.get(c), "routine", w)),
                            found.get(w).routine());
                }
                found.clear();
            }
        }
    }

    @Test
    public void outputsGiveLabels() throws IOException {
        for (JSONObject given : cases("labels.json")) {
            var filter = new Filter(Json.texts(given.getJSONArray("labels")), Filter.Settings.of(given));
            for (int w = 0; w < given.getJSONArray("numbers").length(); w++) {
                Filter.Answer answer = filter.step(
                        given.getJSONArray("numbers").getInt(w),
                        row(given, "probabilities", w),
                        given.getJSONArray("unknown").getFloat(w));
                assertEquals(given.getJSONArray("label").getString(w), answer.label());
                assertEquals(given.getJSONArray("confidence").getDouble(w), answer.confidence(), 1e-6);
            }
        }
    }

    @Test
    public void aStageGivesItsBytes() throws IOException {
        var given = new JSONObject(text("stage-2.json"));
        int streams = row(given, "present", 0).length;
        var stage = new Stage(
                given.getString("descriptor_id"), given.getInt("definition"), streams, given.getInt("width"));
        for (int w = 0; w < given.getJSONArray("label").length(); w++) {
            String label = given.getJSONArray("labels")
                    .getString(given.getJSONArray("label").getInt(w));
            stage.add(label.replace("unknown", " UnKnown"), row(given, "present", w), row(given, "descriptors", w));
        }
        assertArrayEquals(Files.readAllBytes(new File(VECTORS, "stage-2.bin").toPath()), stage.encode());
    }

    @Test
    public void everyHalfFloatAndEveryTieRoundsRight() {
        for (int bits = 0; bits < 0x7bff; bits++) {
            float value = halfValue(bits), tie = (value + halfValue(bits + 1)) / 2;
            assertEquals(bits | 0x8000, Stage.half(-value));
            assertEquals(bits, Stage.half(Math.nextDown(tie)));
            assertEquals(bits + bits % 2, Stage.half(tie));
        }
    }

    private static float halfValue(int bits) {
        return bits < 1024 ? Math.scalb((float) bits, -24) : Math.scalb(1024f + bits % 1024, bits / 1024 - 25);
    }
}
