<ScrollView xmlns:android="http://schemas.android.com/apk/res/android"
    android:layout_width="match_parent" android:layout_height="match_parent" android:fitsSystemWindows="true">

    <LinearLayout style="@style/Line" android:orientation="vertical" android:padding="20dp">

        <TextView android:id="@+id/headline" style="@style/Line" android:ellipsize="end" android:maxLines="1"
            android:textColor="?android:textColorPrimary" android:textSize="44sp" />
        <TextView android:id="@+id/detail" style="@style/Line" android:textSize="18sp" />
        <TextView android:id="@+id/warning" style="@style/Line" android:textColor="#B3261E" />

        <TextView style="@style/Line.Heading" android:text="@string/today" />
        <edge.mtmvis.app.TimelineView android:id="@+id/timeline" android:layout_width="match_parent"
            android:layout_height="52dp" android:contentDescription="@string/timeline" />
        <TextView android:id="@+id/totals" style="@style/Line" />

        <TextView style="@style/Line.Heading" android:text="@string/teach" />
        <LinearLayout style="@style/Line">
            <AutoCompleteTextView android:id="@+id/label" style="@style/Action" android:layout_weight="2"
                android:completionThreshold="1" android:hint="@string/label_hint" android:inputType="text" />
            <Button android:id="@+id/record" style="@style/Action" />
        </LinearLayout>
        <TextView android:id="@+id/recording" style="@style/Line" android:textSize="18sp" />
        <LinearLayout android:id="@+id/recorded" style="@style/Line">
            <Button android:id="@+id/upload" style="@style/Action" android:text="@string/upload" />
            <Button android:id="@+id/save" style="@style/Action" android:text="@string/save" />
            <Button android:id="@+id/discard" style="@style/Action" android:text="@string/discard" />
        </LinearLayout>
        <TextView android:id="@+id/notice" style="@style/Line" android:accessibilityLiveRegion="polite"
            android:textColor="?android:textColorPrimary" />
        <LinearLayout android:id="@+id/refused" style="@style/Line">
            <Button android:id="@+id/force" style="@style/Action" android:text="@string/force" />
            <Button android:id="@+id/drop" style="@style/Action" android:text="@string/drop" />
        </LinearLayout>

        <TextView style="@style/Line.Heading" android:text="@string/model" />
        <TextView android:id="@+id/model" style="@style/Line" />
        <TextView android:id="@+id/server" style="@style/Line" />
        <LinearLayout style="@style/Line">
            <Button android:id="@+id/pair" style="@style/Action" android:text="@string/pair" />
            <Button android:id="@+id/update" style="@style/Action" android:text="@string/update" />
        </LinearLayout>
        <Button android:id="@+id/move" style="@style/Line" android:textAllCaps="false" />

        <TextView style="@style/Line.Heading" android:text="@string/device" />
        <LinearLayout style="@style/Line">
            <Button android:id="@+id/view" style="@style/Action" />
            <Button android:id="@+id/wearer" style="@style/Action" />
        </LinearLayout>
        <LinearLayout style="@style/Line">
            <Button android:id="@+id/pause" style="@style/Action" />
            <Button android:id="@+id/glass" style="@style/Action" android:text="@string/glass" />
        </LinearLayout>
    </LinearLayout>
</ScrollView>
