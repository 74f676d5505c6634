package edge.mtmvis;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Files and bytes, without java.nio.file, which Android has only from API 26. */
final class Disk {
    static final int MAX_BYTES = 64 << 20;
    private static final String DRAFT = ".writing-";

    private Disk() {}

    static byte[] read(InputStream source, int limit) throws IOException {
        var content = new ByteArrayOutputStream();
        var block = new byte[1 << 14];
        for (int size; (size = source.read(block)) > 0; ) {
            if (size > limit - content.size()) {
                throw new IOException("it is over " + (MAX_BYTES >> 20) + " MiB");
            }
            content.write(block, 0, size);
        }
        return content.toByteArray();
    }

    static byte[] read(File file) throws IOException {
        try (var source = new FileInputStream(file)) {
            return read(source, MAX_BYTES);
        }
    }

    /** A crash leaves the old content or the new, and a draft that the next {@link FolderLock} deletes. */
    static void write(File file, byte[] content) throws IOException {
        file.getParentFile().mkdirs();
        var draft = new File(file.getParentFile(), DRAFT + file.getName());
        try (var out = new FileOutputStream(draft)) {
            out.write(content);
            out.getFD().sync();
            rename(draft, file);
            out.getFD().sync(); // Java cannot flush a folder; on ext4 and F2FS this keeps the new name.
        }
    }

    static void rename(File from, File to) throws IOException {
        if (!from.renameTo(to)) {
            throw new IOException("Could not write " + to + ".");
        }
    }

    static void deleteDrafts(File folder) {
        File[] drafts = folder.listFiles((parent, name) -> name.startsWith(DRAFT));
        for (File draft : drafts == null ? new File[0] : drafts) {
            draft.delete();
        }
    }

    /** In order of name. */
    static List<File> list(File folder, String suffix) {
        File[] files = folder.listFiles((parent, name) -> name.endsWith(suffix) && !name.startsWith(DRAFT));
        if (files == null) {
            return List.of();
        }
        Arrays.sort(files);
        return Arrays.asList(files);
    }

    /** Into memory, so a member's name is never a path. */
    static Map<String, byte[]> unzip(byte[] zip) throws IOException {
        var members = new HashMap<String, byte[]>();
        try (var source = new ZipInputStream(new ByteArrayInputStream(zip))) {
            int left = MAX_BYTES;
            for (ZipEntry entry; (entry = source.getNextEntry()) != null; ) {
                byte[] content = read(source, left);
                left -= content.length;
                members.put(entry.getName(), content);
            }
        } catch (IllegalArgumentException nameNotUtf8) {
            throw new IOException("it is not a zip");
        }
        return members;
    }

    static String sha256(byte[] content) {
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(content);
            return String.format(Locale.ROOT, "%064x", new BigInteger(1, digest));
        } catch (NoSuchAlgorithmException required) {
            throw new AssertionError(required);
        }
    }
}
