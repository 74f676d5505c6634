package edge.mtmvis.app;

import static android.Manifest.permission.ACTIVITY_RECOGNITION;

import android.app.Notification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.app.PendingIntent;
import android.app.Service;
import android.content.Context;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.os.Build;
import android.os.IBinder;

/** Lets the {@link Hub} sense with the screen off. Android starts it again if the process dies. */
public final class SensingService extends Service {
    static final String PAUSE = "pause";
    private static final String CHANNEL = "sensing";

    /** From API 34, a service of the type health needs this permission. */
    static boolean mayRun(Context context) {
        return Build.VERSION.SDK_INT < 34
                || context.checkSelfPermission(ACTIVITY_RECOGNITION) == PackageManager.PERMISSION_GRANTED;
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int startId) {
        Hub hub = App.hub(this);
        if (intent != null && PAUSE.equals(intent.getAction())) {
            hub.post(() -> {
                hub.recorder.stop();
                hub.setPaused(true);
            });
        } else {
            try {
                startForeground(1, notification()); // With the manifest's type.
            } catch (SecurityException | IllegalStateException refused) {
                stopSelf();
                return START_NOT_STICKY;
            }
            hub.setInService(true);
        }
        // After a restart, or a recording's end, there may be nothing left to do.
        hub.whenIdle(() -> stopSelf(startId));
        return START_STICKY;
    }

    @SuppressWarnings("deprecation") // The builder without a channel is the only one before API 26.
    private Notification notification() {
        var builder = new Notification.Builder(this);
        if (Build.VERSION.SDK_INT >= 26) {
            var channel =
                    new NotificationChannel(CHANNEL, getString(R.string.sensing), NotificationManager.IMPORTANCE_LOW);
            getSystemService(NotificationManager.class).createNotificationChannel(channel);
            builder.setChannelId(CHANNEL);
        }
        int fixed = PendingIntent.FLAG_IMMUTABLE;
        var open = PendingIntent.getActivity(this, 0, new Intent(this, PhoneActivity.class), fixed);
        var pause = PendingIntent.getService(this, 0, new Intent(this, SensingService.class).setAction(PAUSE), fixed);
        return builder.setSmallIcon(R.drawable.wave)
                .setContentTitle(getString(R.string.sensing))
                .setContentIntent(open)
                .addAction(new Notification.Action.Builder(null, getString(R.string.pause), pause).build())
                .setOngoing(true)
                .build();
    }

    @Override
    public void onDestroy() {
        App.hub(this).setInService(false);
    }

    @Override
    public IBinder onBind(Intent intent) {
        return null;
    }
}
