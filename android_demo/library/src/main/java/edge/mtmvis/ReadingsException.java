package edge.mtmvis;

import java.util.Locale;

/** Live readings have the wrong unit or clock. The message names the cause. */
public final class ReadingsException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    ReadingsException(String format, Object... values) {
        super(String.format(Locale.ROOT, format, values));
    }
}
