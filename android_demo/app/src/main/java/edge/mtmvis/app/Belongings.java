package edge.mtmvis.app;

import edge.mtmvis.Forgotten;
import edge.mtmvis.Manifest;
import edge.mtmvis.Pairing;
import java.io.File;
import java.io.IOException;
import java.util.List;

/** All that the app keeps of its wearer, and when it must go. */
final class Belongings {
    final Settings settings;
    final Timeline timeline;
    final Tally tally;
    final Recorder recorder;
    final File bundleFolder, outboxes;

    Belongings(File home) {
        settings = new Settings(new File(home, "settings"));
        timeline = new Timeline(new File(home, "timeline"));
        tally = new Tally(new File(home, "tally"));
        recorder = new Recorder(new File(home, "recording"));
        bundleFolder = new File(home, "bundle");
        outboxes = new File(home, "outbox");
    }

    /** Whether a pairing, or else a model, is another person's than the one there is. Any may be null. */
    boolean areAnothers(Pairing offered, Manifest offeredModel, Manifest model) {
        Pairing paired = settings.pairing();
        if (paired != null && offered != null) {
            return !paired.person().equals(offered.person());
        }
        String subject = model == null ? null : model.subject;
        String offeredSubject = offeredModel == null ? null : offeredModel.subject;
        return subject != null && offeredSubject != null && !subject.equalsIgnoreCase(offeredSubject);
    }

    /** Whether there is a recording that has been neither uploaded nor saved. */
    boolean hasUnusedRecording() {
        return recorder.state != null && !settings.is(Settings.RECORDING_USED);
    }

    /** All but the outbox, which is the uploader's. The pairing goes last, so a crash gives nobody the rest. */
    void erase() throws IOException {
        recorder.discard();
        timeline.clear();
        tally.forget(label -> true);
        File[] files = bundleFolder.listFiles();
        for (File file : files == null ? new File[0] : files) {
            file.delete();
        }
        if (!bundleFolder.delete() && bundleFolder.exists()) {
            throw new IOException("Could not erase " + bundleFolder + ".");
        }
        settings.newWearer();
    }

    /** Drops what a model has forgotten since the last one. An unused recording stays: it is to teach that anew. */
    void heed(Manifest manifest) throws IOException {
        String heeded = settings.get(Settings.HEEDED), marks = String.join(" ", manifest.forgotten);
        if (marks.equals(heeded)) {
            return;
        }
        var forgotten = new Forgotten(manifest, List.of(heeded.split(" ")));
        timeline.forget(forgotten::includes);
        tally.forget(forgotten::includes);
        if (recorder.state != null && !hasUnusedRecording() && forgotten.includes(recorder.state.label())) {
            recorder.discard();
        }
        settings.put(Settings.HEEDED, marks);
    }
}
