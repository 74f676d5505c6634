package edge.mtmvis.app;

import android.content.Intent;
import edge.mtmvis.Bundle;
import edge.mtmvis.HostRequest;
import edge.mtmvis.Pairing;
import java.io.InputStream;
import java.util.concurrent.FutureTask;
import org.json.JSONObject;

/** Takes a bundle and a pairing from {@code edge-mtmvis install}, and opens the app. */
public final class InstallActivity extends HostActivity {
    @Override
    JSONObject answer(HostRequest request, InputStream host) throws Exception {
        Bundle bundle = request.bundle();
        String link = request.text("pairing"), view = request.text("view");
        Pairing pairing = link == null ? null : Pairing.fromLink(link);
        Hub hub = App.hub(this);
        var installing = new FutureTask<>(() -> {
            hub.install(bundle, pairing, view);
            return new JSONObject()
                    .put("engine", hub.engine.toString())
                    .put("view", hub.view)
                    .put("server", hub.uploader == null ? JSONObject.NULL : hub.uploader.pairing.server());
        });
        hub.post(installing::run);
        JSONObject reply = installing.get();
        startActivity(new Intent(this, PhoneActivity.class).addFlags(Intent.FLAG_ACTIVITY_NEW_TASK));
        return reply;
    }
}
