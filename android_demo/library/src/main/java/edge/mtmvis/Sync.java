package edge.mtmvis;

import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.UUID;

/**
 * The verbs upload, pull and move. All that is unfinished is on disk, so any later run goes on with it.
 *
 * <p>A stage is a file in its person's outbox, named by its id. It ends in {@code .stage} until the server has
 * it, and in {@code .sent} until its outcome, and any new bundle, are here. It is then deleted, unless it was
 * {@code .refused}, which can be forced, or {@code .rejected}. A move is an empty {@code .sent} file.
 */
public final class Sync {
    /**
     * What one run did.
     *
     * @param changes stages and moves that came to an end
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
        FolderLock.writing(outbox, () -> {
            long order = System.currentTimeMillis() * 1000;
            for (File file : Disk.list(outbox, WAITING)) { // The clock may have gone back.
                order = Math.max(order, Long.parseLong(file.getName().substring(0, 16)) + 1);
            }
            String id = String.format(Locale.ROOT, "%016d-%s", order, UUID.randomUUID());
            Disk.write(new File(outbox, id + WAITING), stage.encode());
            return null;
        });
    }

    /**
     * Moves the person to the model that is served now, and runs. Waiting stages go first, while they still fit.
     *
     * <p>A move that would lose what they taught is {@code refused}, unless it is forced. The new bundle may have other
     * streams or descriptors: see {@link Recognizer#fits}.
     */
    public Report move(boolean force, int waitS) {
        var changes = new ArrayList<Change>();
        try {
            sendWaiting(changes);
            var pending = new File(outbox, client.move(force).id() + SENT);
            FolderLock.writing(outbox, pending::createNewFile);
        } catch (IOException problem) {
            return new Report(changes, null, problem);
        }
        return run(waitS, changes);
    }

    /** How many stages and moves wait for the server, or for their outcome. */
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
        return run(waitS, new ArrayList<>());
    }

    private Report run(int waitS, List<Change> changes) {
        var done = new ArrayList<File>();
        try {
            sendWaiting(changes);
            for (File file : Disk.list(outbox, SENT)) {
                Change change = outcome(file, waitS);
                if (change.state().equals("queued")) {
                    break;
                }
                changes.add(change);
                if (change.isMove() || List.of("applied", "repeated").contains(change.state())) {
                    done.add(file);
                } else {
                    mark(file, change.state().equals("refused") ? REFUSED : REJECTED);
                }
            }
            Bundle bundle = pull();
            done.forEach(File::delete);
            return new Report(changes, bundle, null);
        } catch (IOException problem) {
            return new Report(changes, null, problem);
        }
    }

    private void sendWaiting(List<Change> changes) throws IOException {
        for (File file : FolderLock.writing(outbox, () -> Disk.list(outbox, WAITING))) {
            send(file, changes);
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
        Bundle have = current();
        Bundle bundle = client.download(Format.runnable(), have);
        if (bundle != null) {
            Classifier.open(bundle, null, 1).close();
            synchronized (this) {
                checkNotCancelled();
                dropForgotten(new Forgotten(bundle.manifest, have == null ? List.of() : have.manifest.forgotten));
                bundle.write(bundleFolder);
            }
        }
        return bundle;
    }

    /** Null if the folder has no bundle, or a damaged one. */
    private synchronized Bundle current() throws IOException {
        checkNotCancelled();
        try {
            return bundleFolder.exists() ? Bundle.readAndTidy(bundleFolder) : null;
        } catch (BundleException missingOrDamaged) {
            return null;
        }
    }

    private void checkNotCancelled() throws IOException {
        if (cancelled) {
            throw new IOException("The download was cancelled.");
        }
    }

    /** Stages that were set aside would keep a forgotten activity for good. */
    private void dropForgotten(Forgotten forgotten) throws IOException {
        for (String suffix : List.of(REFUSED, REJECTED)) {
            for (File file : Disk.list(outbox, suffix)) {
                try {
                    if (Stage.labelsIn(Disk.read(file)).stream().anyMatch(forgotten::includes)) {
                        file.delete();
                    }
                } catch (EOFException noStage) {
                    file.delete();
                }
            }
        }
    }

    /** Cancels, and deletes all of this person's stages, sent or not. It is for a device that changes hands. */
    public synchronized void erase() throws IOException {
        cancel();
        Disk.deleteDrafts(outbox);
        Disk.list(outbox, "").forEach(File::delete);
        outbox.delete();
        if (unfinished() + refused() > 0) {
            throw new IOException("Could not erase " + outbox + ".");
        }
    }

    /** Once this returns, this object no longer writes the bundle's folder. Call it before pairing anew. */
    public synchronized void cancel() {
        cancelled = true;
    }

    private static String idOf(File file) {
        return file.getName().substring(0, file.getName().lastIndexOf('.'));
    }

    private synchronized void mark(File file, String suffix) throws IOException {
        Disk.rename(file, new File(outbox, idOf(file) + suffix));
    }
}
