package edge.mtmvis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.text.Normalizer;
import java.util.List;
import java.util.Locale;

/** The activities that a model has forgotten since an earlier one. A manifest has only marks of their names. */
public final class Forgotten {
    private static final int MARK_DIGITS = 16, DOTLESS_I = 0x131;

    private final Manifest manifest;
    private final List<String> heeded;

    /** {@code heeded} is the earlier manifest's {@link Manifest#forgotten}. */
    public Forgotten(Manifest manifest, List<String> heeded) {
        this.manifest = manifest;
        this.heeded = heeded;
    }

    /** An activity that was forgotten and then taught again does not count. */
    public boolean includes(String label) {
        String name = folded(label);
        for (int place = 0; place < manifest.forgotten.size(); place++) {
            String mark = Disk.sha256((place + ":" + name).getBytes(UTF_8)).substring(0, MARK_DIGITS);
            if (mark.equals(manifest.forgotten.get(place)) && !heeded.contains(mark)) {
                return manifest.labels.stream().map(Forgotten::folded).noneMatch(name::equals);
            }
        }
        return false;
    }

    /** Unicode's case folding, which Java lacks: each character to upper case and back, but for the dotless i. */
    private static String folded(String name) {
        var folded = new StringBuilder();
        Normalizer.normalize(name, Normalizer.Form.NFKC).codePoints().forEach(code -> {
            String lower = new String(Character.toChars(code)).toLowerCase(Locale.ROOT);
            folded.append(code == DOTLESS_I ? lower : lower.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT));
        });
        return folded.toString();
    }
}
