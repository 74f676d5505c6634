package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import edge.mtmvis.testing.Project;
import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.Test;

public class BundleTest {
    private static Map<String, byte[]> files() throws IOException {
        var files = new HashMap<String, byte[]>();
        for (File file : BUNDLE.listFiles(File::isFile)) {
            files.put(file.getName(), Disk.read(file));
        }
        return files;
    }

    /** With the manifest changed, under a checksum that is right. */
    static Map<String, byte[]> edited(String pattern, String replacement) throws IOException {
        Map<String, byte[]> files = files();
        String zeros = "0".repeat(64);
        String text = new String(files.get("manifest.json"), UTF_8)
                .replaceFirst("[0-9a-f]{64}", zeros)
                .replaceFirst(pattern, replacement);
        files.put(
                "manifest.json",
                text.replace(zeros, Disk.sha256(text.replaceAll("\\s", "").getBytes(UTF_8)))
                        .getBytes(UTF_8));
        return files;
    }

    private static void refused(String message, Map<String, byte[]> files) {
        var failure = assertThrows(BundleException.class, () -> new Recognizer(Bundle.of(files), null, 1));
        assertTrue(failure.getMessage(), failure.getMessage().contains(message));
    }

    @Test
    public void eachFaultIsNamed() throws IOException {
        refused("has no manifest.json", Map.of());
        refused("is damaged", Map.of("manifest.json", "{\"a\":".repeat(100_000).getBytes(UTF_8)));
        refused("model file is missing", Map.of("manifest.json", files().get("manifest.json")));
        refused("format version 4", edited("\"format_version\": 1", "\"format_version\": 4"));
        refused("out of range", edited("\"hop_samples\": 25", "\"hop_samples\": 0"));
        refused("fails its self-check", edited("\"unknown\": 2", "\"unknown\": 3"));
        refused("does not run here", edited("\"window_samples\": 50", "\"window_samples\": 60"));
        Map<String, byte[]> files = files();
        files.remove("model.onnx");
        refused("no engine for model.tflite", files);
    }

    @Test
    public void anyChangedBitIsFound() throws IOException {
        var random = new Random(0);
        for (int i = 0; i < 300; i++) {
            Map<String, byte[]> files = files();
            byte[] file = files.get(
                    List.of("manifest.json", "model.onnx", "model.tflite").get(i % 3));
            file[random.nextInt(file.length)] ^= (byte) (1 << random.nextInt(8));
            assertThrows(BundleException.class, () -> Bundle.of(files));
        }
    }

    @Test
    public void otherLineEndsAndNewFieldsAreFine() throws IOException {
        Map<String, byte[]> files = edited("\"subject\": null", "\"subject\": \"Zoë\", \"later\": [1]");
        files.put(
                "manifest.json",
                new String(files.get("manifest.json"), UTF_8)
                        .replace("\n", "\r\n")
                        .getBytes(UTF_8));
        assertEquals("Zoë", Bundle.of(files).manifest.subject);
    }

    @Test
    public void aReplacementThatWasCutShortStillLoads() throws IOException {
        File folder = Project.scratch();
        Bundle bundle = Bundle.read(BUNDLE);
        bundle.write(folder);
        String staged = "." + bundle.manifest.sha256.get(Format.ONNX).substring(0, 32) + ".staged";
        Disk.rename(new File(folder, "model.onnx"), new File(folder, staged));
        Disk.write(new File(folder, "model.onnx"), "the old model".getBytes(UTF_8));
        Recognizer.load(folder).close();

        bundle.files.remove(Format.TFLITE);
        bundle.write(folder);
        assertEquals(Set.of("manifest.json", "model.onnx", FolderLock.FILE), Set.of(folder.list()));
    }

    /** Another process of the same app: it writes the bundle with routines until its input ends. */
    public static void main(String[] folder) throws IOException {
        Bundle other = Bundle.read(new File(Project.VECTORS, "routines/bundle"));
        do {
            other.write(new File(folder[0]));
            System.out.println();
        } while (System.in.read() > 0);
    }

    @Test
    public void twoProcessesTakeTurnsAtAFolder() throws Exception {
        File folder = Project.scratch();
        Process other = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "-Dmtmvis.root=" + Project.ROOT,
                        "-cp",
                        System.getProperty("java.class.path"),
                        BundleTest.class.getName(),
                        folder.getPath())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        Bundle ours = Bundle.read(BUNDLE);
        try (var go = other.getOutputStream()) {
            for (int round = 0; round < 30; round++) {
                assertEquals("", other.inputReader().readLine());
                assertEquals(2, Bundle.read(folder).files.size());
                go.write(1);
                go.flush();
                ours.write(folder);
                assertEquals(2, Bundle.read(folder).files.size());
            }
        }
        assertEquals(0, other.waitFor());
    }

    @Test
    public void aBadBundleDoesNotReplaceARunningOne() throws Exception {
        try (var recognizer = Recognizer.load(BUNDLE)) {
            for (var files : List.of(edited("\"unknown\": 2", "\"unknown\": 3"), edited("\"gyro\"", "\"mag\""))) {
                assertThrows(BundleException.class, () -> recognizer.switchTo(Bundle.of(files)));
            }
            assertEquals(
                    "jogging",
                    StreamTest.replay(recognizer, Project.motion("jogging", 0, 5))
                            .get(0)
                            .label());
        }
    }
}
