package edge.mtmvis;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.util.HashMap;
import java.util.Map;

/** ONNX Runtime, whose Java API is the same on Android and on a JVM. Its tensors wrap the ports' memory. */
final class OnnxEngine implements Engine {
    private final Map<String, OnnxTensor> inputs = new HashMap<>(), outputs = new HashMap<>();
    private final OrtSession session;

    static String version() {
        return "onnxruntime " + environment().getVersion();
    }

    static Engine open(byte[] model, Ports ports, int threads) throws OrtException {
        return new OnnxEngine(model, ports, threads);
    }

    private static OrtEnvironment environment() {
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        try {
            environment.setTelemetry(false);
        } catch (OrtException failure) {
            throw new IllegalStateException(failure.getMessage(), failure);
        }
        return environment;
    }

    private OnnxEngine(byte[] model, Ports ports, int threads) throws OrtException {
        OrtEnvironment environment = environment();
        try (var options = new OrtSession.SessionOptions()) {
            options.setIntraOpNumThreads(threads);
            options.setSymbolicDimensionValue("batch", 1);
            // Windows come a second or more apart, and a spinning thread would spend that time's battery.
            options.addConfigEntry("session.force_spinning_stop", "1");
            session = environment.createSession(model, options);
        }
        wrap(environment, ports.inputs, inputs);
        wrap(environment, ports.outputs, outputs);
    }

    private static void wrap(OrtEnvironment environment, Map<String, Ports.Port> ports, Map<String, OnnxTensor> to)
            throws OrtException {
        for (Ports.Port port : ports.values()) {
            to.put(port.name, OnnxTensor.createTensor(environment, port.bytes.asFloatBuffer(), port.shape));
        }
    }

    @Override
    public void run() {
        try {
            session.run(inputs, outputs).close();
        } catch (OrtException failure) {
            throw new IllegalStateException(failure.getMessage(), failure);
        }
    }

    @Override
    public void close() {
        inputs.values().forEach(OnnxTensor::close);
        outputs.values().forEach(OnnxTensor::close);
        try {
            session.close();
        } catch (OrtException failure) {
            throw new IllegalStateException(failure.getMessage(), failure);
        }
    }
}
