package edge.mtmvis;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;

/**
 * The verbs upload and pull. All that is unfinished is on disk, so any later run goes on with it.
 *
 * <p>A stage is a file in its person's outbox, named by its id. It ends in {@code .stage} until the server has
 * it, and in {@code .sent} until its outcome, and any new bundle, are here. It is then deleted, unless it was
 * {@code .refused}, which can be forced, or {@code .rejected}.
 */
public final class Sync {
    /**
     * What one run did.
     *
     * @param changes stages that came to an end
     * @param bundle the new bundle, which is now in the folder, or null
     * @param problem what cut the run short, or null
     */
    public record Report(List<Change> changes, Bundle bundle, IOException problem) {}

    private static final String WAITING = ".stage", SENT = ".sent", REFUSED = ".refused", REJECTED = ".rejected";

    private final Client client;
    private final File bundleFolder, outbox;
    private boolean cancelled;

    public Sync(Pairing pairing, File bundleFolder, File outboxes) {
        client = new Client(pairing);
        this.bundleFolder = bundleFolder;
        outbox = new File(outboxes, pairing.person());
    }

    /** Keeps a stage on disk for {@link #run} to send. It does not use the network. */
    public synchronized void upload(Stage stage) throws IOException {
        long order = System.currentTimeMillis() * 1000;
        for (File file : Disk.list(outbox, WAITING)) { // The clock may have gone back.
            order = Math.max(order, Long.parseLong(file.getName().substring(0, 16)) + 1);
        }
        String id = String.format(Locale.ROOT, "%016d-%s", order, UUID.randomUUID());
        Disk.write(new File(outbox, id + WAITING), stage.encode());
    }

    /** How many stages wait for the server, or for their outcome. */
    public int unfinished() {
        return Disk.list(outbox, WAITING).size() + Disk.list(outbox, SENT).size();
    }

    /** How many stages the server refused because they look wrong. */
    public int refused() {
        return Disk.list(outbox, REFUSED).size();
    }

    /** Has the server learn the refused stages anyway. Call {@link #run} for their outcome. */
    public void force() throws IOException {
        for (File file : Disk.list(outbox, REFUSED)) {
            try {
                client.force(idOf(file));
            } catch (Client.Rejected rejected) {
                if (rejected.status != 401) {
                    mark(file, REJECTED);
                }
                throw rejected;
            }
            mark(file, SENT);
        }
    }

    public void dropRefused() {
        Disk.list(outbox, REFUSED).forEach(File::delete);
    }

    /** Sends what waits, in order; waits up to {@code waitS} for each outcome; and pulls. */
    public Report run(int waitS) {
        var changes = new ArrayList<Change>();
        var learned = new ArrayList<File>();
        try {
            for (File file : Disk.list(outbox, WAITING)) {
                send(file, changes);
            }
            for (File file : Disk.list(outbox, SENT)) {
                Change change = outcome(file, waitS);
                if (change.state().equals("queued")) {
                    break;
                }
                changes.add(change);
                switch (change.state()) {
                    case "applied", "repeated" -> learned.add(file);
                    case "refused" -> mark(file, REFUSED);
                    default -> mark(file, REJECTED);
                }
            }
            Bundle bundle = pull();
            learned.forEach(File::delete);
            return new Report(changes, bundle, null);
        } catch (IOException problem) {
            return new Report(changes, null, problem);
        }
    }

    private void send(File file, List<Change> changes) throws IOException {
        try {
            client.send(idOf(file), Disk.read(file));
            mark(file, SENT);
        } catch (Client.Rejected rejected) {
            if (rejected.status != 409 && rejected.status != 413 && rejected.status != 422) {
                throw rejected;
            }
            mark(file, REJECTED);
            changes.add(new Change(idOf(file), "failed", rejected.getMessage(), null));
        }
    }

    private Change outcome(File file, int waitS) throws IOException {
        try {
            return client.change(idOf(file), waitS);
        } catch (Client.Rejected rejected) {
            if (rejected.status != 404) {
                throw rejected;
            }
            return new Change(idOf(file), "failed", rejected.getMessage(), null);
        }
    }

    /** Brings the folder up to the person's bundle, once that has passed its self-check. Null if it is there. */
    public Bundle pull() throws IOException {
        Bundle have;
        try {
            have = Bundle.read(bundleFolder);
        } catch (BundleException missingOrDamaged) {
            have = null;
        }
        Bundle bundle = client.download(Format.runnable(), have);
        if (bundle != null) {
            Classifier.open(bundle, null, 1).close();
            synchronized (this) {
                if (cancelled) {
                    throw new IOException("The download was cancelled.");
                }
                bundle.write(bundleFolder);
            }
        }
        return bundle;
    }

    /** Once this returns, this object no longer writes the bundle's folder. Call it before pairing anew. */
    public synchronized void cancel() {
        cancelled = true;
    }

    private static String idOf(File file) {
        return file.getName().substring(0, file.getName().lastIndexOf('.'));
    }

    private void mark(File file, String suffix) throws IOException {
        Disk.rename(file, new File(outbox, idOf(file) + suffix));
    }
}
