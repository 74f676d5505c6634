package edge.mtmvis;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A bundle's model on one engine, which has passed the self-check. It serves one thread at a time. */
final class Classifier implements AutoCloseable {
    /** {@code nextState} is by the input that takes it. The other arrays are null where the graph has none. */
    record Outputs(
            float[] probabilities,
            float unknown,
            float[] descriptors,
            Map<String, float[]> nextState,
            float[] routine) {}

    final Manifest manifest;
    final Format format;
    private final Ports ports;
    private final Engine engine;

    private Classifier(Bundle bundle, Format format, int threads) throws Exception {
        manifest = bundle.manifest;
        this.format = format;
        ports = new Ports(manifest.spec);
        engine = format.open(bundle.files.get(format), ports, threads);
    }

    /** On {@code wanted} or, if that is null, on the fastest engine that passes. */
    static Classifier open(Bundle bundle, Format wanted, int threads) throws BundleException {
        var reasons = new ArrayList<String>();
        List<Format> runnable = Format.runnable();
        for (Format format : wanted == null ? bundle.files.keySet() : List.of(wanted)) {
            if (!bundle.files.containsKey(format)) {
                reasons.add("The bundle has no " + format.fileName() + ".");
            } else if (!runnable.contains(format)) {
                reasons.add("This app has no engine for " + format.fileName() + ".");
            } else {
                try {
                    return new Classifier(bundle, format, threads).checked();
                } catch (Exception failure) { // The engines' errors share no other class.
                    reasons.add(format.fileName() + " does not run here: " + failure.getMessage());
                }
            }
        }
        throw new BundleException(String.join(" ", reasons));
    }

    private Classifier checked() throws BundleException {
        try {
            var present = new float[manifest.layout.streams().size()];
            Arrays.fill(present, 1);
            Outputs found = run(manifest.layout.selfCheckWindow(), present, Map.of());
            compare(manifest.checkProbabilities, found.probabilities);
            compare(manifest.checkUnknown, new float[] {found.unknown});
            if (found.routine != null) {
                compare(manifest.checkRoutine, found.routine);
            }
            return this;
        } catch (BundleException | RuntimeException failure) {
            close();
            throw failure;
        }
    }

    private void compare(float[] expected, float[] found) throws BundleException {
        for (int i = 0; i < expected.length; i++) {
            float error = Math.abs(expected[i] - found[i]);
            if (!(error <= manifest.tolerance)) {
                throw new BundleException("it fails its self-check, with an output off by " + error + ".");
            }
        }
    }

    /** One window [streams, 3, samples]. A state that is not given is zeros. */
    Outputs run(float[] window, float[] present, Map<String, float[]> state) {
        Spec spec = manifest.spec;
        ports.inputs.get(Spec.WINDOWS).set(window);
        ports.inputs.get(Spec.PRESENT).set(present);
        for (String input : spec.state.keySet()) {
            ports.inputs.get(input).set(state.get(input));
        }
        engine.run();
        var nextState = new HashMap<String, float[]>();
        spec.state.forEach((input, source) -> nextState.put(input, output(source)));
        return new Outputs(
                output(spec.activityHead),
                output(Spec.UNKNOWN)[0],
                spec.width == 0 ? null : output(Spec.DESCRIPTORS),
                nextState,
                spec.routineHead == null ? null : output(spec.routineHead));
    }

    private float[] output(String name) {
        return ports.outputs.get(name).get();
    }

    /** The engine alone, on the last window, with no copy in or out. */
    void runAgain() {
        engine.run();
    }

    @Override
    public void close() {
        engine.close();
    }
}
