package edge.mtmvis;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;

/** Takes turns at a folder, among threads and among processes. A lock ends with its process, however that ends. */
final class FolderLock {
    interface Work<T> {
        T run() throws IOException;
    }

    static final String FILE = ".edge-mtmvis.lock";

    private FolderLock() {}

    /** Makes the folder if need be. No other writer is at work, so any draft there was left by a killed one. */
    static synchronized <T> T writing(File folder, Work<T> work) throws IOException {
        folder.mkdirs();
        try (var file = new RandomAccessFile(new File(folder, FILE), "rw")) {
            file.getChannel().lock();
            Disk.deleteDrafts(folder);
            return work.run();
        }
    }

    /** Writes nothing, so a read-only folder opens. */
    static synchronized <T> T reading(File folder, Work<T> work) throws IOException {
        var path = new File(folder, FILE);
        if (!path.canRead()) {
            return work.run();
        }
        try (var file = new RandomAccessFile(path, "r")) {
            file.getChannel().lock(0, Long.MAX_VALUE, true);
            return work.run();
        }
    }
}
