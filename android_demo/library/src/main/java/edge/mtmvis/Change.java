package edge.mtmvis;

import org.json.JSONException;
import org.json.JSONObject;

/**
 * What became of a stage. {@code reason} and {@code version} may be null.
 *
 * @param state {@code queued}, {@code applied}, {@code repeated}, {@code refused} or {@code failed}
 */
public record Change(String id, String state, String reason, Integer version) {
    static Change of(JSONObject json) throws JSONException {
        return new Change(
                json.getString("id"),
                json.getString("state"),
                Json.text(json, "reason"),
                Json.integer(json, "version"));
    }
}
