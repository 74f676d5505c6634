package edge.mtmvis;

import org.json.JSONException;
import org.json.JSONObject;

/**
 * What became of a stage or a move. {@code reason} and {@code version} may be null.
 *
 * @param state {@code queued}, {@code applied}, {@code repeated}, {@code refused} or {@code failed}
 * @param kind {@code stage} or {@code move}
 */
public record Change(String id, String state, String reason, Integer version, String kind) {
    public Change(String id, String state, String reason, Integer version) {
        this(id, state, reason, version, "stage");
    }

    public boolean isMove() {
        return kind.equals("move");
    }

    static Change of(JSONObject json) throws JSONException {
        return new Change(
                json.getString("id"),
                json.getString("state"),
                Json.text(json, "reason"),
                Json.integer(json, "version"),
                json.optString("kind", "stage"));
    }
}
