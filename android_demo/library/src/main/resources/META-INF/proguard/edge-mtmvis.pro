# R8 applies these rules to every app that uses the library.

# An app may ship either engine alone.
-dontwarn ai.onnxruntime.**
-dontwarn org.tensorflow.lite.**

# The engines' native code finds their classes, constructors and methods by name.
-keep class ai.onnxruntime.** { *; }
-keep class org.tensorflow.lite.** { *; }

# Only these two classes may refer to an engine, so that a missing one stops nothing else from loading.
-keep,allowobfuscation class edge.mtmvis.OnnxEngine, edge.mtmvis.LiteRtEngine { *; }
