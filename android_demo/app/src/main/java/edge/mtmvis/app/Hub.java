package edge.mtmvis.app;

import android.content.Context;
import android.os.Handler;
import android.os.HandlerThread;
import android.os.Looper;
import edge.mtmvis.Bundle;
import edge.mtmvis.Event;
import edge.mtmvis.Format;
import edge.mtmvis.Manifest;
import edge.mtmvis.Pairing;
import edge.mtmvis.Prediction;
import edge.mtmvis.ReadingsException;
import edge.mtmvis.Recognizer;
import edge.mtmvis.Stage;
import edge.mtmvis.Stream;
import java.io.IOException;
import java.io.OutputStream;
import java.text.SimpleDateFormat;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;

/**
 * The app without its screens. One worker thread takes the readings and makes every change, so change it only
 * within {@link #post}. Screens read its volatile fields.
 */
final class Hub implements Uploader.Listener {
    interface Task {
        void run() throws IOException;
    }

    /** With no model, recordings for {@code train} take these. */
    private static final List<String> PLAIN_SENSORS = List.of("acc", "gyro");
    /** A screen that rotates is back within this time, and sensing goes on. */
    private static final int LINGER_MS = 2000;

    final Settings settings;
    final Timeline timeline;
    final Tally tally;
    final Recorder recorder;
    final Handler worker;
    volatile LongSupplier clock = System::currentTimeMillis;
    volatile boolean ready, inService;
    /** Each is null until there is one. */
    volatile Manifest manifest;

    volatile Format engine;
    volatile Prediction latest;
    volatile Event lastEvent;
    volatile Uploader uploader;
    volatile String view = "", notice = "";
    volatile List<String> found = List.of(), missing = List.of();

    private final Context context;
    private final Belongings belongings;
    private final Handler main = new Handler(Looper.getMainLooper());
    private final List<Runnable> screens = new CopyOnWriteArrayList<>();
    private final Sensors sensors;
    private Recognizer recognizer;
    private Stream stream;
    private Runnable onIdle;
    private boolean sensing;
    private long latestNs;

    Hub(Context context) {
        this.context = context;
        belongings = new Belongings(context.getNoBackupFilesDir());
        settings = belongings.settings;
        timeline = belongings.timeline;
        tally = belongings.tally;
        recorder = belongings.recorder;
        var thread = new HandlerThread("mtmvis");
        thread.start();
        worker = new Handler(thread.getLooper());
        sensors = new Sensors(context, worker, this::onReading);
        // Each part loads alone, so that one damaged file costs no other.
        post(settings::load);
        post(() -> timeline.load(clock.getAsLong()));
        post(tally::load);
        post(recorder::load);
        post(this::loadBundle);
        post(() -> connect(settings.pairing()));
        post(() -> ready = true);
        post(this::chooseSensors);
    }

    /** Runs a task on the worker. Its failure becomes the {@link #notice}. */
    void post(Task task) {
        worker.post(() -> attempt(task));
    }

    private void attempt(Task task) {
        try {
            task.run();
        } catch (IOException | IllegalArgumentException | IllegalStateException | SecurityException failure) {
            notice = failure.getMessage() == null ? failure.toString() : failure.getMessage();
        }
        changed();
    }

    private void changed() {
        screens.forEach(main::post);
    }

    /** While a screen is shown, the app senses, and {@code redraw} runs on the main thread after each change. */
    void show(Runnable redraw) {
        screens.add(redraw);
        post(this::sense);
    }

    void hide(Runnable redraw) {
        screens.remove(redraw);
        main.removeCallbacks(redraw);
        worker.postDelayed(() -> attempt(this::sense), LINGER_MS);
    }

    void setInService(boolean running) {
        inService = running;
        post(this::sense);
    }

    /** Runs {@code action} once, as soon as there is no work. It replaces any earlier one. */
    void whenIdle(Runnable action) {
        post(() -> {
            onIdle = action;
            sense();
        });
    }

    void setPaused(boolean paused) throws IOException {
        settings.put(Settings.PAUSED, paused);
        sense();
    }

    /** Whether there is a reason to sense with the screen off. */
    boolean hasWork() {
        return recorder.running() || (manifest != null && !found.isEmpty() && !settings.is(Settings.PAUSED));
    }

    private void loadBundle() throws IOException {
        if (belongings.bundleFolder.exists()) {
            use(Bundle.read(belongings.bundleFolder));
        }
    }

    private void use(Bundle bundle) throws IOException {
        boolean fits = recognizer != null && recognizer.fits(bundle);
        if (fits) {
            recognizer.switchTo(bundle);
        } else {
            var next = new Recognizer(bundle, null, 1);
            stopSensing();
            if (recognizer != null) {
                recognizer.close();
            }
            recognizer = next;
        }
        engine = recognizer.engine();
        manifest = bundle.manifest;
        latest = null; // The new model may have forgotten it.
        lastEvent = null;
        if (!fits) {
            chooseSensors();
        }
        belongings.heed(manifest);
    }

    /** From adb. Nothing changes unless all is in order. The last two may be null, to keep what there is. */
    void install(Bundle bundle, Pairing pairing, String newView) throws IOException {
        if (newView != null && !bundle.manifest.layout.views().contains(newView)) {
            throw new IllegalArgumentException(context.getString(R.string.no_such_view, newView));
        }
        new Recognizer(bundle, null, 1).close();
        if (changesWearer(pairing, bundle.manifest)) {
            if (hasUnsent()) { // Nobody is there to ask.
                throw new IllegalStateException(context.getString(R.string.unsent_work));
            }
            handOver();
        }
        connect(null);
        try {
            bundle.write(belongings.bundleFolder);
            use(bundle);
            if (pairing != null) {
                settings.pair(pairing);
            }
            if (newView != null) {
                setView(newView);
            }
            notice = "";
        } finally {
            connect(settings.pairing());
        }
    }

    /** Whether that pairing, or else that model, is another person's. Either may be null. */
    boolean changesWearer(Pairing pairing, Manifest model) {
        return belongings.areAnothers(pairing, model, manifest);
    }

    /** Whether the wearer has taught something that is nowhere else. */
    boolean hasUnsent() {
        return belongings.hasUnusedRecording() || (uploader != null && uploader.unfinished + uploader.refused > 0);
    }

    /** Leaves nothing of the last wearer: no model, pairing, stage, recording or timeline. */
    private void handOver() throws IOException {
        stopSensing();
        if (recognizer != null) {
            recognizer.close();
        }
        recognizer = null;
        manifest = null;
        if (uploader != null) {
            uploader.closeAndErase();
        }
        uploader = null;
        belongings.erase();
        chooseSensors();
    }

    /** If it is another person's, the last wearer's data is erased: ask first. */
    void pair(Pairing pairing) throws IOException {
        if (changesWearer(pairing, null)) {
            handOver();
        }
        settings.pair(pairing);
        connect(pairing);
        uploader.update();
    }

    private void connect(Pairing pairing) {
        if (uploader != null) {
            uploader.close();
        }
        uploader = pairing == null
                ? null
                : new Uploader(context, pairing, belongings.bundleFolder, belongings.outboxes, this);
    }

    @Override
    public void onBundle() {
        post(this::loadBundle);
    }

    /** The recording is then the only copy, and can be uploaded again. */
    @Override
    public void onFailedStage() {
        post(() -> settings.put(Settings.RECORDING_USED, false));
    }

    @Override
    public void say(String text) {
        post(() -> notice = text);
    }

    Uploader paired() {
        if (uploader == null) {
            throw new IllegalStateException(context.getString(R.string.pair_first));
        }
        return uploader;
    }

    void setView(String name) throws IOException {
        settings.put(Settings.VIEW, Stage.checkedName(name));
        chooseSensors();
    }

    private void chooseSensors() throws IOException {
        stopSensing();
        String chosen = settings.get(Settings.VIEW);
        List<String> views = manifest == null ? List.of() : manifest.layout.views();
        if (manifest == null ? chosen.isEmpty() : !views.contains(chosen)) {
            chosen = Views.guess(context, views);
        }
        var have = new ArrayList<String>();
        var lack = new ArrayList<String>();
        for (String name : manifest == null ? PLAIN_SENSORS : manifest.layout.sensors(chosen)) {
            (sensors.has(name) ? have : lack).add(name);
        }
        view = chosen;
        found = have;
        missing = lack;
        sense();
    }

    private void sense() throws IOException {
        if (onIdle != null && !hasWork()) {
            onIdle.run();
            onIdle = null;
        }
        if (!ready || !hasWork() || (screens.isEmpty() && !inService)) {
            stopSensing();
        } else if (!sensing) {
            sensing = true;
            stream = recognizer == null ? null : recognizer.stream(view, found, this::onPrediction, this::onEvent);
            sensors.start(found);
        }
    }

    private void stopSensing() throws IOException {
        if (sensing) {
            sensing = false;
            sensors.stop();
            stream = null;
            latest = null;
            lastEvent = null;
            recorder.stop();
            timeline.save();
        }
    }

    private void onReading(int sensor, long timeNs, float x, float y, float z) {
        latestNs = timeNs;
        try {
            if (recorder.add(sensor, timeNs, x, y, z)) {
                attempt(this::sense);
            }
        } catch (IOException diskFull) {
            attempt(this::stopRecording);
            notice = String.valueOf(diskFull.getMessage());
        }
        try {
            if (stream != null) {
                stream.push(sensor, timeNs, x, y, z);
            }
        } catch (ReadingsException refused) { // The stream has started again by itself.
            say(refused.getMessage());
        }
    }

    private void onPrediction(Prediction prediction) {
        latest = prediction;
        long nowMs = clock.getAsLong();
        long endMs = nowMs - Math.max(latestNs - prediction.endNs(), 0) / 1_000_000;
        long startMs = endMs - (prediction.endNs() - prediction.startNs()) / 1_000_000;
        attempt(() -> timeline.add(startMs, endMs, prediction.label()));
    }

    private void onEvent(Event event) {
        lastEvent = event;
        attempt(() -> tally.add(clock.getAsLong(), event.label()));
    }

    void record(String typed) throws IOException {
        if (found.isEmpty()) {
            throw new IllegalStateException(context.getString(R.string.missing_sensors, String.join(", ", missing)));
        }
        if (belongings.hasUnusedRecording()) {
            throw new IllegalStateException(context.getString(R.string.unused_recording));
        }
        boolean none = typed.trim().equalsIgnoreCase(context.getString(R.string.none_of_these));
        String label = none ? Prediction.UNKNOWN : Stage.checkedLabel(typed);
        recorder.discard();
        settings.put(Settings.RECORDING_USED, false);
        recorder.start(label, view, found);
        notice = "";
        sense();
    }

    void stopRecording() throws IOException {
        recorder.stop();
        notice = recorder.state == null ? context.getString(R.string.too_short) : "";
        sense();
    }

    void upload() throws IOException {
        if (recognizer == null) {
            throw new IllegalStateException(context.getString(R.string.no_model_detail));
        }
        List<Stage> stages = recorder.recording().stages(recognizer);
        paired().upload(stages);
        settings.put(Settings.RECORDING_USED, true);
    }

    /** For the last recording. Labels stay out of it, since they may hold anything. */
    String recordingName() {
        return "recording-"
                + new SimpleDateFormat("yyyyMMdd-HHmmss", Locale.ROOT).format(new Date(recorder.madeAtMs()));
    }

    /** Writes the last recording as CSV, and closes {@code out}. */
    void writeCsv(OutputStream out) throws IOException {
        try (out) {
            recorder.recording().writeCsv(out, settings.get(Settings.WEARER), recordingName());
        }
    }

    void saved(String shownAs) throws IOException {
        settings.put(Settings.RECORDING_USED, true);
        notice = context.getString(R.string.saved, shownAs);
    }
}
