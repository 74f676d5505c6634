package edge.mtmvis.app;

import android.content.Context;
import android.content.pm.PackageManager;
import java.util.List;

/** Which of a model's views a device is, until the wearer chooses. */
final class Views {
    /** Words in the names of views, the best fit first. */
    private static final List<String> WATCH = List.of("watch", "wrist", "forearm", "hand", "arm"),
            HEAD = List.of("head", "glass"),
            PHONE = List.of("phone", "pocket", "thigh");

    private Views() {}

    /** With no model, {@code views} is empty, and this is the view that recordings get. */
    static String guess(Context context, List<String> views) {
        boolean watch = context.getPackageManager().hasSystemFeature(PackageManager.FEATURE_WATCH);
        List<String> words = watch ? WATCH : GlassActivity.suits(context) ? HEAD : PHONE;
        for (String word : words) {
            for (String view : views) {
                if (view.contains(word)) {
                    return view;
                }
            }
        }
        return views.isEmpty() ? words.get(0) : views.get(0);
    }
}
