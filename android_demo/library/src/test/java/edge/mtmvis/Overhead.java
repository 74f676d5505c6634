package edge.mtmvis;

import edge.mtmvis.testing.Project;
import java.io.File;
import java.util.Arrays;
import java.util.List;
import org.json.JSONObject;

/** {@code check benchmark}: readings to label against the bare engine call, as a JSON line for each bundle and rate. */
public final class Overhead {
    private Overhead() {}

    public static void main(String[] arguments) throws Exception {
        List<File> folders = Arrays.stream(arguments).map(File::new).toList();
        for (File folder : folders.isEmpty() ? List.of(Project.BUNDLE) : folders) {
            try (var recognizer = Recognizer.load(folder)) {
                Layout layout = recognizer.manifest().layout;
                // The model's own rate, the rate that the app asks for, and what a phone may send instead.
                for (double rateHz : Arrays.stream(new double[] {layout.rateHz(), 50, 100})
                        .distinct()
                        .toArray()) {
                    JSONObject times = new Benchmark(recognizer, rateHz).time(20_000);
                    double engineUs = times.getJSONObject("engine_alone").getDouble("p50_us");
                    double wholeUs = times.getJSONObject("readings_to_label").getDouble("p50_us");
                    System.out.println(new JSONObject()
                            .put("benchmark", "jvm")
                            .put("bundle", folder.getName())
                            .put("engine", recognizer.engine().engineVersion())
                            .put("precision", recognizer.manifest().precision)
                            .put("streams", layout.streams().size())
                            .put("samples", layout.windowSamples())
                            .put("model_hz", layout.rateHz())
                            .put("readings_hz", rateHz)
                            .put("engine_us", engineUs)
                            .put("readings_to_label_us", wholeUs)
                            .put("ratio", Math.round(100 * wholeUs / engineUs) / 100.0));
                }
            }
        }
    }
}
