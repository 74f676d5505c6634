package edge.mtmvis.app;

import static android.Manifest.permission.ACTIVITY_RECOGNITION;
import static android.Manifest.permission.POST_NOTIFICATIONS;

import android.app.Activity;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.os.Build;
import android.os.Bundle;
import android.text.format.DateUtils;
import edge.mtmvis.Event;
import edge.mtmvis.Manifest;
import edge.mtmvis.Prediction;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What both screens share: permissions, the service, and the words for the hub's state. */
abstract class Screen extends Activity {
    /** A large line and a small one. */
    record Lines(String headline, String detail) {}

    /** An event is over in moments, so it stays on the screen for this long. */
    private static final long EVENT_SHOWN_NS = 4_000_000_000L;

    Hub hub;
    private boolean asked, serviceTried;
    private final Runnable redraw = () -> {
        keepSensing();
        draw();
    };

    abstract void draw();

    @Override
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        hub = App.hub(this);
        asked = saved != null && saved.getBoolean("asked");
    }

    @Override
    protected void onSaveInstanceState(Bundle out) {
        super.onSaveInstanceState(out);
        out.putBoolean("asked", asked);
    }

    @Override
    protected void onStart() {
        super.onStart();
        serviceTried = false;
        hub.show(redraw);
    }

    @Override
    protected void onStop() {
        hub.hide(redraw);
        super.onStop();
    }

    private void keepSensing() {
        if (!hub.ready || !hub.hasWork()) {
            serviceTried = false;
            return;
        }
        if (!asked && Build.VERSION.SDK_INT >= 33) {
            asked = true;
            if (!SensingService.mayRun(this)) {
                requestPermissions(new String[] {ACTIVITY_RECOGNITION, POST_NOTIFICATIONS}, 0);
            } else if (checkSelfPermission(POST_NOTIFICATIONS) != PackageManager.PERMISSION_GRANTED) {
                requestPermissions(new String[] {POST_NOTIFICATIONS}, 0);
            }
        }
        if (!serviceTried && SensingService.mayRun(this)) {
            try {
                // Not startForegroundService, which ends the app if the service is then refused.
                serviceTried = startService(new Intent(this, SensingService.class)) != null;
            } catch (IllegalStateException notYetInFront) {
                serviceTried = false;
            }
        }
    }

    @Override
    public void onRequestPermissionsResult(int request, String[] permissions, int[] results) {
        redraw.run();
    }

    Lines live() {
        Prediction now = hub.latest;
        if (!hub.ready) {
            return new Lines(getString(R.string.starting), "");
        } else if (hub.manifest == null) {
            return new Lines(getString(R.string.no_model), getString(R.string.no_model_detail));
        } else if (hub.found.isEmpty()) {
            return new Lines(getString(R.string.no_sensor), "");
        } else if (now == null) {
            return new Lines(getString(hub.hasWork() ? R.string.listening : R.string.paused), "");
        }
        Event event = hub.lastEvent;
        if (event != null && Math.abs(now.endNs() - event.endNs()) < EVENT_SHOWN_NS) {
            int count = hub.tally.counts(hub.clock.getAsLong()).getOrDefault(event.label(), 1);
            return new Lines(event.label(), getString(R.string.times_today, count));
        }
        String detail = Prediction.isUnknown(now.label())
                ? getString(R.string.nothing_taught)
                : getString(R.string.confidence, Math.round(100 * now.confidence()));
        return new Lines(
                shown(now.label()),
                now.routine() == null ? detail : getString(R.string.routine, detail, now.routine()));
    }

    /** A label in the wearer's words. */
    String shown(String label) {
        return Prediction.isUnknown(label) ? getString(R.string.none_of_these) : label;
    }

    /** What a recording can be of, without a new name: the model's activities and, last, none of them. */
    List<String> teachable() {
        Manifest manifest = hub.manifest;
        var labels = new ArrayList<>(manifest == null ? List.of() : manifest.labels);
        labels.removeIf(Prediction::isUnknown); // An older release let an activity have that name.
        labels.add(Prediction.UNKNOWN);
        return labels;
    }

    /** Today's count of each event, and then the time of each other activity, longest first. */
    List<Lines> totals() {
        long nowMs = hub.clock.getAsLong();
        Manifest manifest = hub.manifest;
        var totals = new ArrayList<Lines>();
        hub.tally.counts(nowMs).forEach((label, n) -> totals.add(new Lines(label, getString(R.string.times, n))));
        for (Map.Entry<String, Long> total : hub.timeline.totals(nowMs)) {
            String label = total.getKey();
            if (!Prediction.isUnknown(label) && (manifest == null || !manifest.events.contains(label))) {
                totals.add(new Lines(label, DateUtils.formatElapsedTime(total.getValue() / 1000)));
            }
        }
        return totals;
    }

    String warning() {
        String sensors =
                hub.missing.isEmpty() ? "" : getString(R.string.missing_sensors, String.join(", ", hub.missing));
        return hub.hasWork() && !SensingService.mayRun(this)
                ? (sensors + " " + getString(R.string.foreground_only)).trim()
                : sensors;
    }

    String describe(Recorder.State recording) {
        String time = DateUtils.formatElapsedTime(Math.max(recording.seconds(), 0));
        if (!recording.running()) {
            return getString(R.string.recorded, shown(recording.label()), time);
        }
        return recording.seconds() < 0
                ? getString(R.string.get_ready, -recording.seconds())
                : getString(R.string.recording, time);
    }

    String model() {
        Manifest manifest = hub.manifest;
        if (manifest == null) {
            return getString(R.string.no_model);
        }
        return manifest.version == null
                ? getString(R.string.exported, hub.engine)
                : getString(R.string.version, manifest.version, hub.engine);
    }

    String server() {
        Uploader uploader = hub.uploader;
        if (uploader == null) {
            return getString(R.string.not_paired);
        }
        return uploader.unfinished > 0
                ? getString(R.string.waiting, uploader.unfinished)
                : getString(R.string.paired, uploader.pairing.server());
    }

    boolean hasRefused() {
        Uploader uploader = hub.uploader;
        return uploader != null && uploader.refused > 0;
    }

    /** After the server has said what a move would lose, the same button forces it. */
    int moveOrForce() {
        Uploader uploader = hub.uploader;
        return uploader != null && uploader.moveRefused ? R.string.move_anyway : R.string.move;
    }

    void move() {
        boolean force = moveOrForce() == R.string.move_anyway;
        hub.post(() -> hub.paired().move(force));
    }

    int pauseOrResume() {
        return hub.settings.is(Settings.PAUSED) ? R.string.resume : R.string.pause;
    }

    void togglePause() {
        hub.post(() -> hub.setPaused(!hub.settings.is(Settings.PAUSED)));
    }

    /** For a device with no file picker: {@code adb pull} reaches this folder. */
    void saveForAdb() {
        hub.post(() -> {
            File folder = getExternalFilesDir(null);
            if (folder == null) {
                throw new IOException(getString(R.string.no_storage));
            }
            var file = new File(folder, hub.recordingName() + ".csv");
            var draft = new File(folder, ".saving"); // So that half a table never has a table's name.
            hub.writeCsv(new FileOutputStream(draft));
            if (!draft.renameTo(file)) {
                throw new IOException(getString(R.string.no_storage));
            }
            hub.saved(file.getName());
        });
    }
}
