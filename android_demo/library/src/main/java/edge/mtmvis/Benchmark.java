package edge.mtmvis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import org.json.JSONException;
import org.json.JSONObject;

/** What a window costs on this device, as one result of {@code edge-mtmvis profile --json}. */
public final class Benchmark {
    /** Enough for the just-in-time compiler, as in a service that has run for a while. */
    private static final long WARM_UP_NS = 2_000_000_000L;

    private final Recognizer recognizer;
    private final Layout layout;
    private final Stream stream;
    private final double readingsHz;
    private final float[] motion;
    private long reading, answers;

    /** Every stream gets readings at {@code readingsHz}, one by one, as Android delivers them. */
    Benchmark(Recognizer recognizer, double readingsHz) {
        this.recognizer = recognizer;
        this.readingsHz = readingsHz;
        layout = recognizer.manifest().layout;
        motion = layout.selfCheckWindow();
        stream = recognizer.stream(prediction -> answers++);
    }

    /** Pushes readings until the next label, and returns the nanoseconds that this took. */
    private long hop() {
        int samples = layout.windowSamples(), streams = layout.streams().size();
        long start = System.nanoTime();
        for (long before = answers; answers == before; reading++) {
            long timeNs = Math.round(reading * 1e9 / readingsHz);
            for (int s = 0, at = (int) (reading % samples); s < streams; s++, at += 3 * samples) {
                stream.push(s, timeNs, motion[at], motion[at + samples], motion[at + 2 * samples]);
            }
        }
        return System.nanoTime() - start;
    }

    private long engine() {
        Classifier classifier = recognizer.classifier();
        long start = System.nanoTime();
        classifier.runAgain();
        return System.nanoTime() - start;
    }

    /** The two are timed in turn, so that a change of clock speed meets both. */
    JSONObject time(int runs) throws JSONException {
        for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NS; ) {
            hop();
            engine();
        }
        long[] whole = new long[runs], alone = new long[runs];
        for (int i = 0; i < runs; i++) {
            whole[i] = hop();
            alone[i] = engine();
        }
        return new JSONObject().put("engine_alone", latency(alone)).put("readings_to_label", latency(whole));
    }

    /** Run it in a new process, so that the time to load and the memory are real. */
    public static JSONObject measure(
            Bundle bundle, Format format, int threads, int runs, int pacedWindows, LongSupplier processCpuMs)
            throws IOException, JSONException, InterruptedException {
        if (runs < 1 || runs > 1_000_000 || pacedWindows < 0 || pacedWindows > 100_000) {
            throw new IllegalArgumentException("The limits are 1 to 1,000,000 runs and 100,000 paced windows.");
        }
        long start = System.nanoTime();
        try (var recognizer = new Recognizer(bundle, format, threads)) {
            double loadMs = (System.nanoTime() - start) / 1e6;
            var benchmark = new Benchmark(recognizer, bundle.manifest.layout.rateHz());
            return benchmark
                    .pace(benchmark.time(runs), pacedWindows, processCpuMs)
                    .put("engine", format.toString())
                    .put("engine_version", format.engineVersion())
                    .put("precision", bundle.manifest.precision)
                    .put("threads", threads)
                    .put("size_bytes", bundle.files.get(format).length)
                    .put("load_ms", rounded(loadMs))
                    .put("memory_mb", rounded(residentBytes() / 1e6));
        }
    }

    /** Hops at the real pace, between which the processor sleeps and its caches go cold. */
    private JSONObject pace(JSONObject result, int windows, LongSupplier cpuMs)
            throws JSONException, InterruptedException {
        if (windows == 0) {
            return result.put("paced", JSONObject.NULL).put("cpu_s_per_hour", JSONObject.NULL);
        }
        var elapsed = new long[windows];
        long cpuBefore = cpuMs.getAsLong(), start = System.nanoTime();
        for (int i = 0; i < windows; i++) {
            TimeUnit.NANOSECONDS.sleep(start + Math.round((i + 1) * layout.hopUs() * 1e3) - System.nanoTime());
            elapsed[i] = hop();
        }
        double share = (cpuMs.getAsLong() - cpuBefore) * 1e3 / (windows * layout.hopUs());
        return result.put("paced", latency(elapsed)).put("cpu_s_per_hour", rounded(3600 * share));
    }

    private static JSONObject latency(long[] elapsedNs) throws JSONException {
        Arrays.sort(elapsedNs);
        var found = new JSONObject();
        for (int percent : new int[] {50, 95, 99}) {
            double place = (elapsedNs.length - 1) * percent / 100.0;
            long below = elapsedNs[(int) place], above = elapsedNs[(int) Math.ceil(place)];
            found.put("p" + percent + "_us", rounded((below + place % 1 * (above - below)) / 1e3));
        }
        return found;
    }

    private static long residentBytes() throws IOException {
        String status = new String(Disk.read(new File("/proc/self/status")), US_ASCII);
        var resident = Pattern.compile("VmRSS:\\s*(\\d+) kB").matcher(status);
        return resident.find() ? 1024 * Long.parseLong(resident.group(1)) : 0;
    }

    private static double rounded(double value) {
        return Math.round(value * 10) / 10.0;
    }
}
