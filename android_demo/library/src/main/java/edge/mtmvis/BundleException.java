package edge.mtmvis;

import java.io.IOException;

/** A bundle is missing, damaged, newer than this library, or cannot run here. */
public final class BundleException extends IOException {
    private static final long serialVersionUID = 1;

    public BundleException(String message) {
        super(message);
    }
}
