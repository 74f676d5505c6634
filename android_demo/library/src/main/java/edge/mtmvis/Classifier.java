package edge.mtmvis;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A bundle's model on one engine, which has passed the self-check. It serves one thread at a time. */
final class Classifier implements AutoCloseable {
    /** The last three are null where the graph has none. */
    record Outputs(float[] probabilities, float unknown, float[] descriptors, float[] nextState, float[] routine) {}

    final Manifest manifest;
    final Format format;
    private final Ports ports;
    private final Engine engine;
    private final float[] noState;

    private Classifier(Bundle bundle, Format format, int threads) throws Exception {
        manifest = bundle.manifest;
        this.format = format;
        ports = new Ports(manifest);
        noState = new float[manifest.stateSize];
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
            Outputs found = run(manifest.layout.selfCheckWindow(), present, null);
            compare(manifest.checkProbabilities, found.probabilities);
            compare(manifest.checkUnknown, new float[] {found.unknown});
            compare(manifest.checkRoutine, found.routine);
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

    /** One window [streams, 3, samples]. A null {@code state} is zeros. */
    Outputs run(float[] window, float[] present, float[] state) {
        ports.windows.set(window);
        ports.present.set(present);
        if (ports.state != null) {
            ports.state.set(state == null ? noState : state);
        }
        engine.run();
        return new Outputs(
                ports.probabilities.get(),
                ports.unknown.get()[0],
                valuesOf(ports.descriptors),
                valuesOf(ports.nextState),
                valuesOf(ports.routine));
    }

    private static float[] valuesOf(Ports.Port port) {
        return port == null ? null : port.get();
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
