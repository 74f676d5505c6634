package edge.mtmvis.app;

import android.app.Application;
import android.content.Context;
import android.system.ErrnoException;
import android.system.Os;

/** Holds the {@link Hub}, which outlives every screen. The benchmark's process never makes one. */
public final class App extends Application {
    private Hub hub;

    @Override
    public void onCreate() {
        super.onCreate();
        try {
            Os.setenv("ORT_DISABLE_TELEMETRY", "1", true);
        } catch (ErrnoException outOfMemory) {
            throw new IllegalStateException(outOfMemory);
        }
    }

    static synchronized Hub hub(Context context) {
        App app = (App) context.getApplicationContext();
        if (app.hub == null) {
            app.hub = new Hub(app);
        }
        return app.hub;
    }
}
