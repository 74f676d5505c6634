<layer-list xmlns:android="http://schemas.android.com/apk/res/android">
    <item><shape android:shape="oval"><solid android:color="@color/accent" /></shape></item>
    <item android:drawable="@drawable/wave" />
</layer-list>
