package edge.mtmvis;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;

/** The graph's inputs and outputs for one window, in memory that an engine shares. */
final class Ports {
    static final class Port {
        final String name;
        final long[] shape;
        final ByteBuffer bytes;
        private final FloatBuffer floats;

        private Port(String name, long[] shape) {
            this.name = name;
            this.shape = shape;
            long size = Float.BYTES;
            for (long extent : shape) {
                size *= extent;
            }
            bytes = ByteBuffer.allocateDirect(Math.toIntExact(size)).order(ByteOrder.nativeOrder());
            floats = bytes.asFloatBuffer();
        }

        void set(float[] values) {
            floats.rewind();
            floats.put(values);
        }

        float[] get() {
            var values = new float[floats.capacity()];
            floats.rewind();
            floats.get(values);
            return values;
        }
    }

    final List<Port> inputs = new ArrayList<>(), outputs = new ArrayList<>();
    final Port windows, present, probabilities, unknown;
    /** Null where the graph has none. */
    final Port descriptors, state, nextState, routine;

    Ports(Manifest manifest) {
        int streams = manifest.layout.streams().size();
        windows = add(inputs, "windows", 1, streams, 3, manifest.layout.windowSamples());
        present = add(inputs, "present", 1, streams);
        probabilities = add(outputs, "probabilities", 1, manifest.labels.size());
        unknown = add(outputs, "unknown", 1, 1);
        descriptors = manifest.descriptorId == null ? null : add(outputs, "descriptors", 1, streams, 4, 16);
        boolean stateful = manifest.stateSize > 0;
        state = stateful ? add(inputs, "state", 1, manifest.stateSize) : null;
        nextState = stateful ? add(outputs, "next_state", 1, manifest.stateSize) : null;
        routine = stateful ? add(outputs, "routine", 1, manifest.routines.size()) : null;
    }

    private static Port add(List<Port> side, String name, long... shape) {
        var port = new Port(name, shape);
        side.add(port);
        return port;
    }
}
