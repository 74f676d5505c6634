<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="24dp" android:height="24dp" android:viewportWidth="24" android:viewportHeight="24">
    <path android:pathData="M4,12h3l2,-5l4,10l2,-7l1,2h4" android:strokeColor="#FFFFFF"
        android:strokeLineCap="round" android:strokeLineJoin="round" android:strokeWidth="2" />
</vector>
