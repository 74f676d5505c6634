<resources>
    <string name="app_name">edge-mtmvis</string>

    <string name="starting">Starting</string>
    <string name="no_model">No model</string>
    <string name="no_model_detail">Pair with a server, or run edge-mtmvis install.</string>
    <string name="paused">Paused</string>
    <string name="listening">Listening</string>
    <string name="no_sensor">No sensor</string>
    <string name="missing_sensors">This device has no %s.</string>
    <string name="confidence">%d%% confident</string>
    <string name="none_of_these">None of these</string>
    <string name="nothing_taught">Like nothing that was taught</string>
    <string name="routine">%1$s · %2$s</string>
    <string name="foreground_only">Senses only while the app is open. Allow Physical activity in its settings.</string>
    <string name="pause">Pause</string>
    <string name="resume">Resume</string>
    <string name="sensing">Recognising activities</string>

    <string name="today">Today</string>
    <string name="nothing_today">Nothing yet</string>
    <string name="total">%1$s %2$s</string>
    <string name="timeline">Today\'s activities over time</string>

    <string name="teach">Teach</string>
    <string name="label_hint">An activity, old or new</string>
    <string name="record">Record</string>
    <string name="record_detail">Teach an activity, old or new</string>
    <string name="stop">Stop</string>
    <string name="tap_to_stop">%s · tap to stop</string>
    <string name="get_ready">Starts in %d s</string>
    <string name="recording">Recording %s</string>
    <string name="recorded">%1$s, %2$s</string>
    <string name="too_short">Too short to keep. The first 5 s and the last 3 s are left out.</string>
    <string name="unused_recording">First upload, save or discard the last recording.</string>
    <string name="upload">Upload</string>
    <string name="save">Save CSV</string>
    <string name="saved">Saved %s.</string>
    <string name="no_storage">This device has no storage to save to.</string>
    <string name="discard">Discard</string>
    <string name="new_label">New: %s</string>
    <string name="numbered_label">activity %d</string>
    <string name="spell">Spell a name</string>
    <string name="space">Space</string>
    <string name="erase">Erase</string>
    <string name="alphabet">abcdefghijklmnopqrstuvwxyz0123456789</string>
    <string name="back">Back</string>

    <string name="model">Model</string>
    <string name="version">Version %1$d, on %2$s</string>
    <string name="exported">Exported bundle, on %s</string>
    <string name="pair">Pair</string>
    <string name="pair_title">Paste the link that edge-mtmvis devices add printed</string>
    <string name="pair_confirm">Pair with %s? That server will replace your model, and receive what you upload.</string>
    <string name="paired">Paired with %s</string>
    <string name="not_paired">Not paired</string>
    <string name="pair_first">Pair with a server first.</string>
    <string name="pair_again">The server no longer knows this device. Pair again.</string>
    <string name="update">Update model</string>
    <string name="updating">Asking the server.</string>
    <string name="up_to_date">The model is up to date.</string>
    <string name="learned">Learned, as version %d.</string>
    <string name="not_learned">Not learned: %s</string>
    <string name="waiting">Uploads waiting: %d</string>
    <string name="will_retry">%s The app will try again.</string>
    <string name="force">Learn it anyway</string>
    <string name="drop">Drop it</string>
    <string name="refused">The server refused an upload</string>

    <string name="device">This device</string>
    <string name="view">View: %s</string>
    <string name="view_title">Where is this device worn?</string>
    <string name="no_such_view">The model has no view %s.</string>
    <string name="wearer">Wearer: %s</string>
    <string name="wearer_title">The subject in saved recordings</string>
    <string name="glass">Glass screen</string>
    <string name="host">Working for edge-mtmvis</string>
</resources>
