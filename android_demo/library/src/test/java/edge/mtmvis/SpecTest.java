package edge.mtmvis;

import static edge.mtmvis.testing.Project.BUNDLE;
import static edge.mtmvis.testing.Project.VECTORS;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import edge.mtmvis.testing.Project;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.json.JSONObject;
import org.junit.Test;

/** Bundles of format 3, which the library knows only by what they say of themselves. */
public class SpecTest {
    private static final String NOVEL = """
            {"version": 2, "later": true, "descriptors": {"definition": 9, "shape": [2, 5]},
             "inputs": {"windows": [3, 3, 50], "present": [3]},
             "outputs": {"probabilities": [4], "unknown": [1], "descriptors": [3, 2, 5]},
             "state": {}, "heads": {"activity": "probabilities"}, "abilities": ["later", "serve"]}""";
    private static final String RENAMED = """
            {"version": 2, "descriptors": null,
             "inputs": {"carry": [288], "windows": [3, 3, 50], "present": [3]},
             "outputs": {"next_carry": [288], "habitat": [2], "probabilities": [4], "unknown": [1]},
             "state": {"carry": "next_carry"}, "heads": {"activity": "probabilities", "routine": "habitat"},
             "abilities": []}""";

    /** The bundle with routines, with other names for its state and its second head. */
    static Map<String, byte[]> withOtherNames() throws IOException {
        File folder = new File(VECTORS, "routines/bundle");
        String graph = new String(Disk.read(new File(folder, "model.onnx")), ISO_8859_1);
        // Names of the same length leave the rest of the file as it is.
        byte[] model = graph.replace("state", "carry").replace("routine", "habitat").getBytes(ISO_8859_1);
        JSONObject manifest = Project.manifest(folder).put("format_version", 3).put("spec", new JSONObject(RENAMED));
        manifest.remove("state_size");
        manifest.getJSONObject("files").getJSONObject("onnx").put("sha256", Disk.sha256(model));
        return Map.of("manifest.json", Project.signed(manifest), "model.onnx", model);
    }

    private static Manifest novel(Consumer<JSONObject> changeSpec) throws IOException {
        var spec = new JSONObject(NOVEL);
        changeSpec.accept(spec);
        JSONObject manifest = Project.manifest(BUNDLE).put("format_version", 3).put("network", "novel");
        manifest.getJSONObject("files").put("later", List.of("not", "a file"));
        manifest.remove("smoothing");
        return Manifest.decode(Project.signed(manifest.put("spec", spec)), "It");
    }

    @Test
    public void aStageHasTheSpecificationsDefinitionAndWidth() throws IOException {
        var stage = new Stage(novel(spec -> {}));
        stage.add("a", new float[] {1, 0, 1}, new float[30]);
        var bytes = ByteBuffer.wrap(stage.encode());
        assertEquals(List.of(9, 10), List.of((int) bytes.getShort(30), (int) bytes.getShort(32)));
        assertEquals(34 + 3 + 1 + 3 + 2 * 20, bytes.limit());
        assertFalse(novel(spec -> spec.put("abilities", List.of("teach"))).canUpload());
    }

    @Test
    public void aSpecificationThatDoesNotAddUpIsNamed() {
        Map<String, Consumer<JSONObject>> faults = Map.of(
                "no port unknown", spec -> spec.getJSONObject("outputs").remove("unknown"),
                "no port memory", spec -> spec.put("state", Map.of("memory", "unknown")),
                "should have 4 values", spec -> spec.getJSONObject("heads").put("activity", "unknown"),
                "out of range", spec -> spec.getJSONObject("descriptors").put("shape", List.of(1 << 20, 1 << 20)));
        faults.forEach((cause, fault) -> {
            String message = assertThrows(BundleException.class, () -> novel(fault)).getMessage();
            assertTrue(message, message.contains(cause));
        });
    }
}
