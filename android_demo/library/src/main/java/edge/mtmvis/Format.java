package edge.mtmvis;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A kind of model file, and the engine that runs it. The fastest comes first. An app may ship either or both. */
public enum Format {
    TFLITE,
    ONNX;

    /** Those whose engine loads on this device. */
    public static List<Format> runnable() {
        var found = new ArrayList<Format>();
        for (Format format : values()) {
            try {
                format.engineVersion();
                found.add(format);
            } catch (LinkageError notShipped) {
                continue;
            }
        }
        return found;
    }

    String engineVersion() {
        return this == ONNX ? OnnxEngine.version() : LiteRtEngine.version();
    }

    Engine open(byte[] model, Ports ports, int threads) throws Exception {
        return this == ONNX ? OnnxEngine.open(model, ports, threads) : LiteRtEngine.open(model, ports, threads);
    }

    String fileName() {
        return "model." + this;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
