package edge.mtmvis;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Map;
import java.util.TreeMap;

/** The graph's inputs and outputs for one window, by name, in memory that an engine shares. */
final class Ports {
    static final class Port {
        final String name;
        /** With a batch of 1. */
        final long[] shape;

        final ByteBuffer bytes;
        private final FloatBuffer floats;

        private Port(String name, long[] windowShape) {
            this.name = name;
            shape = new long[1 + windowShape.length];
            shape[0] = 1;
            System.arraycopy(windowShape, 0, shape, 1, windowShape.length);
            bytes = ByteBuffer.allocateDirect(Float.BYTES * Spec.size(shape)).order(ByteOrder.nativeOrder());
            floats = bytes.asFloatBuffer();
        }

        /** Null is zeros. */
        void set(float[] values) {
            floats.rewind();
            floats.put(values == null ? new float[floats.capacity()] : values);
        }

        float[] get() {
            var values = new float[floats.capacity()];
            floats.rewind();
            floats.get(values);
            return values;
        }
    }

    /** An input that is never set is zeros. */
    final Map<String, Port> inputs = new TreeMap<>(), outputs = new TreeMap<>();

    Ports(Spec spec) {
        spec.inputs.forEach((name, shape) -> inputs.put(name, new Port(name, shape)));
        spec.outputs.forEach((name, shape) -> outputs.put(name, new Port(name, shape)));
    }
}
