package edge.mtmvis.app;

import android.content.BroadcastReceiver;
import android.content.Context;
import android.content.Intent;
import android.os.Build;

/** Goes on sensing after a reboot and after an update of the app, which both end the service. */
public final class Restarter extends BroadcastReceiver {
    @Override
    public void onReceive(Context context, Intent intent) {
        PendingResult pending = goAsync();
        Hub hub = App.hub(context);
        hub.post(() -> {
            try {
                if (hub.hasWork() && SensingService.mayRun(context)) {
                    start(context, new Intent(context, SensingService.class));
                }
            } finally {
                pending.finish();
            }
        });
    }

    private static void start(Context context, Intent service) {
        if (Build.VERSION.SDK_INT >= 26) {
            context.startForegroundService(service);
        } else {
            context.startService(service);
        }
    }
}
