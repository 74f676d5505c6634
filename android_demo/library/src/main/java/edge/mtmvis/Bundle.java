package edge.mtmvis;

import java.io.File;
import java.io.IOException;
import java.util.EnumMap;
import java.util.Map;

/** A manifest and those of its model files that are at hand, with their checksums checked. */
public final class Bundle {
    private static final String MANIFEST = "manifest.json", STAGED = ".staged";

    public final Manifest manifest;
    final Map<Format, byte[]> files = new EnumMap<>(Format.class);
    private final byte[] manifestText;

    private Bundle(byte[] manifestText, String name) throws BundleException {
        if (manifestText == null) {
            throw new BundleException(name + " is not a bundle: it has no " + MANIFEST + ".");
        }
        this.manifestText = manifestText;
        manifest = Manifest.decode(manifestText, name);
    }

    public static Bundle read(File folder) throws IOException {
        return FolderLock.reading(folder, () -> readLocked(folder));
    }

    private static Bundle readLocked(File folder) throws IOException {
        var bundle = new Bundle(contentOf(new File(folder, MANIFEST)), folder.getPath());
        for (Format format : bundle.manifest.sha256.keySet()) {
            File staged = bundle.staged(folder, format);
            bundle.add(format, contentOf(staged.exists() ? staged : new File(folder, format.fileName())));
        }
        return bundle.withModel();
    }

    /** From files by name, such as an app's assets or the members of a zip. */
    public static Bundle of(Map<String, byte[]> files) throws BundleException {
        var bundle = new Bundle(files.get(MANIFEST), "The bundle");
        for (Format format : bundle.manifest.sha256.keySet()) {
            bundle.add(format, files.get(format.fileName()));
        }
        return bundle.withModel();
    }

    private static byte[] contentOf(File file) throws IOException {
        return file.isFile() ? Disk.read(file) : null;
    }

    private void add(Format format, byte[] content) throws BundleException {
        if (content == null) {
            return;
        }
        if (!Disk.sha256(content).equals(manifest.sha256.get(format))) {
            throw new BundleException(format.fileName() + " is damaged: its checksum is not the manifest's.");
        }
        files.put(format, content);
    }

    private Bundle withModel() throws BundleException {
        if (files.isEmpty()) {
            throw new BundleException("The bundle is damaged: its model file is missing.");
        }
        return this;
    }

    private File staged(File folder, Format format) {
        return new File(folder, "." + manifest.sha256.get(format).substring(0, 32) + STAGED);
    }

    /** Writers take turns, and a crash leaves the old bundle or the new one. */
    public void write(File folder) throws IOException {
        FolderLock.writing(folder, () -> commit(folder));
    }

    /** Reads a folder, and clears away what a killed writer left there, such as the model from before. */
    static Bundle readAndTidy(File folder) throws IOException {
        return FolderLock.writing(folder, () -> {
            Bundle bundle = readLocked(folder);
            boolean untidy = !Disk.list(folder, STAGED).isEmpty();
            return untidy ? bundle.commit(folder) : bundle;
        });
    }

    /** Models are staged, and the manifest commits them. */
    private Bundle commit(File folder) throws IOException {
        for (Format format : files.keySet()) {
            Disk.write(staged(folder, format), files.get(format));
        }
        for (Format format : Format.values()) {
            File old = new File(folder, format.fileName());
            if (!files.containsKey(format) && manifest.sha256.containsKey(format) && old.exists()) {
                // Under the new manifest it would look damaged. The old one still finds it here.
                Disk.rename(old, new File(folder, "." + Disk.sha256(Disk.read(old)).substring(0, 32) + STAGED));
            }
        }
        Disk.write(new File(folder, MANIFEST), manifestText);
        for (Format format : Format.values()) {
            File file = new File(folder, format.fileName());
            if (files.containsKey(format)) {
                Disk.rename(staged(folder, format), file);
            } else {
                file.delete();
            }
        }
        Disk.list(folder, STAGED).forEach(File::delete);
        return this;
    }
}
