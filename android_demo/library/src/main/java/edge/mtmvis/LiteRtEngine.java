package edge.mtmvis;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import org.tensorflow.lite.Interpreter;
import org.tensorflow.lite.TensorFlowLite;

/** LiteRT. It has no desktop build, so the bundle's self-check on the device is what tests this class. */
final class LiteRtEngine implements Engine {
    private final Interpreter interpreter;
    private final Ports ports;
    private final Object[] inputs;
    private final Map<Integer, Object> outputs = new HashMap<>();

    static String version() {
        return "litert " + TensorFlowLite.runtimeVersion();
    }

    static Engine open(byte[] model, Ports ports, int threads) {
        return new LiteRtEngine(model, ports, threads);
    }

    private LiteRtEngine(byte[] model, Ports ports, int threads) {
        ByteBuffer direct = ByteBuffer.allocateDirect(model.length).order(ByteOrder.nativeOrder());
        direct.put(model).rewind();
        interpreter = new Interpreter(direct, new Interpreter.Options().setNumThreads(threads));
        this.ports = ports;
        inputs = new Object[ports.inputs.size()];
        for (Ports.Port port : ports.inputs.values()) {
            inputs[interpreter.getInputIndex(port.name)] = port.bytes;
        }
        for (Ports.Port port : ports.outputs.values()) {
            outputs.put(interpreter.getOutputIndex(port.name), port.bytes);
        }
    }

    @Override
    public void run() {
        for (Ports.Port port : ports.outputs.values()) {
            port.bytes.rewind(); // The interpreter writes at the buffer's position, and moves it.
        }
        interpreter.runForMultipleInputsOutputs(inputs, outputs);
    }

    @Override
    public void close() {
        interpreter.close();
    }
}
