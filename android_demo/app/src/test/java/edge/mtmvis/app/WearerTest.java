package edge.mtmvis.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import android.app.AlertDialog;
import android.content.Intent;
import android.net.Uri;
import edge.mtmvis.Bundle;
import edge.mtmvis.Pairing;
import edge.mtmvis.testing.FineTuner;
import edge.mtmvis.testing.Project;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** What the app keeps of a wearer, as the wearer or their model changes. */
public class WearerTest extends PhoneCase {
    private static String link(String person, String secret) throws IOException {
        String token = person.repeat(16) + "." + secret.repeat(43);
        return "mtmvis://pair?server=http://127.0.0.1:" + FineTuner.freePort() + "&token=" + token;
    }

    private static Bundle bundleOf(String subject) throws IOException {
        byte[] manifest = Project.manifestOf(subject);
        byte[] model = Files.readAllBytes(new File(Project.BUNDLE, "model.onnx").toPath());
        return Bundle.of(Map.of("manifest.json", manifest, "model.onnx", model));
    }

    /** The app's files whose path or content has that text. */
    private List<Path> filesWith(String text) throws IOException {
        var found = new ArrayList<Path>();
        try (var paths = Files.walk(device.app.getNoBackupFilesDir().toPath())) {
            for (Path path : paths.filter(Files::isRegularFile).toList()) {
                if ((path + Files.readString(path, ISO_8859_1)).contains(text)) {
                    found.add(path);
                }
            }
        }
        return found;
    }

    private void offer(String link) {
        screen.newIntent(new Intent(Intent.ACTION_VIEW, Uri.parse(link)));
        answer(AlertDialog.BUTTON_POSITIVE);
    }

    private void install(Bundle bundle, String link) {
        Hub hub = device.hub();
        hub.post(() -> hub.install(bundle, link == null ? null : Pairing.fromLink(link), null));
        device.settle();
    }

    @Test
    public void anotherPersonsLinkErasesTheLastWearerOnceThatIsConfirmed() throws Exception {
        device.withMotionSensors().withPermissions().withBundle(Project.BUNDLE);
        open(null);
        offer(link("a", "s"));
        record("rowing", "rowing", 20);
        press(R.id.record);
        press(R.id.upload);
        String wearer = text(R.id.wearer);
        offer(link("a", "t")); // The same person, with a new token.
        offer(link("b", "s"));
        answer(AlertDialog.BUTTON_NEGATIVE);
        assertEquals("Uploads waiting: 1", text(R.id.server));
        assertEquals(4, filesWith("rowing").size()); // The model, the timeline, the recording and the stage.

        offer(link("b", "s"));
        answer(AlertDialog.BUTTON_POSITIVE);
        assertEquals(List.of(), filesWith("rowing"));
        assertEquals(List.of(), filesWith("a".repeat(16)));
        assertEquals(List.of("No model", "Nothing yet"), List.of(text(R.id.headline), text(R.id.totals)));
        assertNotEquals(wearer, text(R.id.wearer));
        assertEquals("b".repeat(16), device.hub().uploader.pairing.person());
    }

    @Test
    public void installingForAnotherPersonLosesNoLessonAndKeepsNoPairing() throws Exception {
        device.withMotionSensors().withPermissions();
        open(null);
        install(bundleOf("first"), link("a", "s"));
        record("rowing", "rowing", 20);
        press(R.id.record);
        install(bundleOf("second"), link("b", "s"));
        assertTrue(text(R.id.notice).startsWith("The last wearer has a recording"));
        assertEquals("first", device.hub().manifest.subject);

        press(R.id.discard);
        install(bundleOf("second"), null);
        assertEquals(List.of("second", "Nothing yet"), List.of(device.hub().manifest.subject, text(R.id.totals)));
        assertNull(device.hub().uploader);
    }

    private void pressAndAwait(int button, String notice) throws InterruptedException {
        press(button);
        device.await(() -> !text(R.id.notice).startsWith("Asking"));
        assertTrue(text(R.id.notice), text(R.id.notice).startsWith(notice));
    }

    @Test
    public void teachMoveTeachAgainAndForget() throws Exception {
        device.withMotionSensors().withPermissions();
        var server = new FineTuner(false);
        try {
            server.start();
            String link = server.link("mover");
            open(link);
            answer(AlertDialog.BUTTON_POSITIVE);
            device.await(() -> text(R.id.notice).equals("The model is up to date."));
            record("flossing", "brushing", 48);
            press(R.id.record);
            pressAndAwait(R.id.upload, "Learned");
            String descriptors = device.hub().manifest.descriptorId;

            server.stop();
            server.start(new File(Project.fixtures("retrained"), "model"));
            pressAndAwait(R.id.move, "Not moved");
            assertEquals("Move anyway", text(R.id.move));
            pressAndAwait(R.id.move, "On the newest model");
            assertNotEquals(descriptors, device.hub().manifest.descriptorId);
            assertFalse(device.hub().manifest.labels.contains("flossing"));
            pressAndAwait(R.id.upload, "Learned"); // The same recording, in the new descriptors.
            device.move("brushing", 50, 80);
            assertEquals("flossing", text(R.id.headline));
            press(R.id.pause);
            assertEquals(3, filesWith("flossing").size()); // The model, the timeline and the recording.

            var forget = Project.python("edge_mtmvis", "remote", "forget", "flossing", "--server", server.url);
            forget.environment().put("EDGE_MTMVIS_TOKEN", Pairing.fromLink(link).token());
            assertEquals(0, forget.start().waitFor());
            pressAndAwait(R.id.update, "The model is up to date");
            assertEquals(List.of(), filesWith("flossing"));
            assertFalse(text(R.id.totals).contains("flossing"));
        } finally {
            server.stop();
        }
    }
}
