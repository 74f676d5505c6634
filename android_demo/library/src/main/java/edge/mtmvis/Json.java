package edge.mtmvis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** The part of org.json that behaves alike on Android and on a JVM. */
final class Json {
    private Json() {}

    static JSONObject parse(byte[] text) throws JSONException {
        try {
            return new JSONObject(new String(text, UTF_8));
        } catch (StackOverflowError deep) {
            throw new JSONException("nested too deeply");
        }
    }

    /** Null if missing or null, where Android's optString gives "null". */
    static String text(JSONObject object, String key) throws JSONException {
        return object.isNull(key) ? null : object.getString(key);
    }

    static Integer integer(JSONObject object, String key) throws JSONException {
        return object.isNull(key) ? null : object.getInt(key);
    }

    static List<String> texts(JSONArray array) throws JSONException {
        var found = new ArrayList<String>();
        for (int i = 0; i < array.length(); i++) {
            found.add(array.getString(i));
        }
        return List.copyOf(found);
    }

    static float[] floats(JSONArray array) throws JSONException {
        var found = new float[array.length()];
        for (int i = 0; i < found.length; i++) {
            found[i] = (float) array.getDouble(i);
        }
        return found;
    }
}
