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
import java.util.function.Consumer;

/** One pairing's traffic, on a thread of its own. While stages are unfinished it tries again, ever less often. */
final class Uploader {
    private static final int WAIT_S = 20, FIRST_RETRY_S = 2, LAST_RETRY_S = 300;

    final Pairing pairing;
    volatile int unfinished, refused;
    /** Why the last stage was not learned. */
    volatile String reason = "";

    private final Context context;
    private final Sync sync;
    private final Runnable onBundle;
    private final Consumer<String> say;
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    private Future<?> retry;

    Uploader(Context context, Pairing pairing, File bundle, File outboxes, Runnable onBundle, Consumer<String> say) {
        this.context = context;
        this.pairing = pairing;
        this.onBundle = onBundle;
        this.say = say;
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
        say.accept(context.getString(R.string.updating));
        thread.execute(() -> run(FIRST_RETRY_S));
    }

    void force() {
        say.accept(context.getString(R.string.updating));
        thread.execute(() -> {
            try {
                sync.force();
                run(FIRST_RETRY_S);
            } catch (IOException failure) {
                count();
                say.accept(failure.getMessage());
            }
        });
    }

    void dropRefused() {
        sync.dropRefused();
        count();
    }

    private void run(int retryS) {
        if (retry != null) {
            retry.cancel(false);
        }
        Sync.Report report = sync.run(WAIT_S);
        if (report.bundle() != null) {
            onBundle.run();
        }
        synchronized (thread) {
            if (thread.isShutdown()) {
                return;
            }
            count();
            boolean revoked = report.problem() instanceof Client.Rejected rejected && rejected.status == 401;
            boolean again = unfinished > 0 && !revoked;
            String text = revoked ? context.getString(R.string.pair_again) : describe(report);
            say.accept(again && report.problem() != null ? context.getString(R.string.will_retry, text) : text);
            if (again) {
                retry = thread.schedule(() -> run(Math.min(2 * retryS, LAST_RETRY_S)), retryS, TimeUnit.SECONDS);
            }
        }
    }

    private String describe(Sync.Report report) {
        String text = context.getString(unfinished > 0 ? R.string.updating : R.string.up_to_date);
        for (Change change : report.changes()) {
            if (change.state().equals("refused") || change.state().equals("failed")) {
                reason = String.valueOf(change.reason());
                return context.getString(R.string.not_learned, reason);
            }
            text = context.getString(R.string.learned, change.version());
        }
        return report.problem() == null ? text : report.problem().getMessage().replaceAll("\\.?$", "") + ".";
    }

    /** Its stages stay on disk, for this person's next pairing. */
    void close() {
        sync.cancel();
        synchronized (thread) {
            thread.shutdownNow();
        }
    }
}
