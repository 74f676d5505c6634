package edge.mtmvis.app;

import android.content.Context;
import edge.mtmvis.Change;
import edge.mtmvis.Client;
import edge.mtmvis.Pairing;
import edge.mtmvis.Stage;
import edge.mtmvis.Sync;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** One pairing's traffic, on a thread of its own. While stages are unfinished it tries again, ever less often. */
final class Uploader {
    /** It is called on any thread. */
    interface Listener {
        void onBundle();

        /** A stage will never be learned, as when it was made for the model from before a move. */
        void onFailedStage();

        void say(String notice);
    }

    private static final int WAIT_S = 20, FIRST_RETRY_S = 2, LAST_RETRY_S = 300;

    final Pairing pairing;
    volatile int unfinished, refused;
    /** Why the last stage was not learned. */
    volatile String reason = "";
    /** Whether the server refused the last move, because it would lose what the wearer taught. */
    volatile boolean moveRefused;

    private final Context context;
    private final Sync sync;
    private final Listener listener;
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    private Future<?> retry;

    Uploader(Context context, Pairing pairing, File bundle, File outboxes, Listener listener) {
        this.context = context;
        this.pairing = pairing;
        this.listener = listener;
        sync = new Sync(pairing, bundle, outboxes);
        count();
        if (unfinished > 0) {
            update();
        }
    }

    private void count() {
        refused = sync.refused();
        unfinished = sync.unfinished();
    }

    void upload(List<Stage> stages) throws IOException {
        for (Stage stage : stages) {
            sync.upload(stage);
        }
        count();
        update();
    }

    /** Sends what waits, and fetches the person's model. */
    void update() {
        listener.say(context.getString(R.string.updating));
        thread.execute(() -> run(FIRST_RETRY_S));
    }

    void force() {
        listener.say(context.getString(R.string.updating));
        thread.execute(() -> {
            try {
                sync.force();
                run(FIRST_RETRY_S);
            } catch (IOException failure) {
                count();
                listener.say(failure.getMessage());
            }
        });
    }

    void move(boolean force) {
        moveRefused = false;
        listener.say(context.getString(R.string.updating));
        thread.execute(() -> conclude(sync.move(force, WAIT_S), FIRST_RETRY_S));
    }

    void dropRefused() {
        sync.dropRefused();
        count();
    }

    private void run(int retryS) {
        conclude(sync.run(WAIT_S), retryS);
    }

    private void conclude(Sync.Report report, int retryS) {
        if (retry != null) {
            retry.cancel(false);
        }
        if (report.bundle() != null) {
            listener.onBundle();
        }
        synchronized (thread) {
            if (thread.isShutdown()) {
                return;
            }
            count();
            report.changes().forEach(this::note);
            boolean revoked = report.problem() instanceof Client.Rejected rejected && rejected.status == 401;
            boolean again = unfinished > 0 && !revoked;
            String text = revoked ? context.getString(R.string.pair_again) : describe(report);
            listener.say(again && report.problem() != null ? context.getString(R.string.will_retry, text) : text);
            if (again) {
                retry = thread.schedule(() -> run(Math.min(2 * retryS, LAST_RETRY_S)), retryS, TimeUnit.SECONDS);
            }
        }
    }

    private void note(Change change) {
        if (change.isMove()) {
            moveRefused = change.state().equals("refused");
        } else if (change.state().equals("failed")) {
            listener.onFailedStage();
        }
    }

    private String describe(Sync.Report report) {
        String text = context.getString(unfinished > 0 ? R.string.updating : R.string.up_to_date);
        for (Change change : report.changes()) {
            boolean turnedDown = change.state().equals("refused") || change.state().equals("failed");
            if (change.isMove()) {
                return context.getString(turnedDown ? R.string.not_moved : R.string.moved, change.reason());
            }
            if (turnedDown) {
                reason = String.valueOf(change.reason());
                return context.getString(R.string.not_learned, reason);
            }
            text = context.getString(R.string.learned, change.version());
        }
        return report.problem() == null ? text : report.problem().getMessage().replaceAll("\\.?$", "") + ".";
    }

    void closeAndErase() throws IOException {
        close();
        sync.erase();
    }

    /** Its stages stay on disk, for this person's next pairing. */
    void close() {
        sync.cancel();
        synchronized (thread) {
            thread.shutdownNow();
        }
    }
}
