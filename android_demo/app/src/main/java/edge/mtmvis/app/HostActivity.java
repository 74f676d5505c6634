package edge.mtmvis.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import android.app.Activity;
import android.content.Intent;
import android.net.LocalServerSocket;
import android.net.LocalSocket;
import android.os.Bundle;
import android.util.Log;
import android.view.Gravity;
import android.view.WindowManager.LayoutParams;
import android.widget.TextView;
import edge.mtmvis.HostRequest;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.ExecutionException;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * Answers a request from {@code edge-mtmvis}, on the local socket that its intent names.
 *
 * <p>The manifest lets only adb start it, and it answers only adb's user. It stays in front, so that Android
 * neither freezes the process nor keeps it to the slow cores.
 */
abstract class HostActivity extends Activity {
    private static final int ROOT_UID = 0, SHELL_UID = 2000;

    /** {@code host} ends when the command does. */
    abstract JSONObject answer(HostRequest request, InputStream host) throws Exception;

    void done() {
        finishAndRemoveTask();
    }

    @Override
    @SuppressWarnings("deprecation") // Their replacements begin at API 27.
    protected void onCreate(Bundle saved) {
        super.onCreate(saved);
        getWindow()
                .addFlags(LayoutParams.FLAG_KEEP_SCREEN_ON
                        | LayoutParams.FLAG_SHOW_WHEN_LOCKED
                        | LayoutParams.FLAG_TURN_SCREEN_ON);
        var text = new TextView(this);
        text.setGravity(Gravity.CENTER);
        text.setText(R.string.host);
        setContentView(text);
        onNewIntent(getIntent());
    }

    @Override
    protected void onNewIntent(Intent intent) {
        try {
            var server = new LocalServerSocket(String.valueOf(intent.getStringExtra("socket")));
            new Thread(() -> serve(server), "adb").start();
        } catch (IOException taken) {
            Log.w("mtmvis", taken);
            finish();
        }
    }

    private void serve(LocalServerSocket server) {
        try {
            while (!serveOne(server.accept())) {
                Log.w("mtmvis", "A caller that is not adb was turned away.");
            }
            server.close();
        } catch (IOException | JSONException failure) {
            Log.w("mtmvis", failure);
            done();
        }
    }

    private boolean serveOne(LocalSocket connection) throws IOException, JSONException {
        try (connection) {
            int uid = connection.getPeerCredentials().getUid();
            if (uid != SHELL_UID && uid != ROOT_UID) {
                return false;
            }
            connection.getOutputStream().write(HostRequest.PROTOCOL);
            JSONObject reply;
            try {
                reply = answer(new HostRequest(connection.getInputStream()), connection.getInputStream());
            } catch (Exception failure) { // Whatever it is, the command should print it.
                Throwable cause = failure instanceof ExecutionException ? failure.getCause() : failure;
                reply = new JSONObject()
                        .put("error", cause.getMessage() == null ? cause.toString() : cause.getMessage());
            }
            connection.getOutputStream().write(reply.toString().getBytes(UTF_8));
            done(); // Before the socket closes, so that the host's next request starts afresh.
            return true;
        }
    }
}
