"""Shrinks an app with R8 under the library's own rules, once for each engine alone."""

import re
import sys
import tempfile
import zipfile
from pathlib import Path

from apk import BUILD, DOWNLOADS, HERE, JAVA, JDK, run, setting

# An app's own rules: its entry point, and what Android's default file says of native methods.
APP_RULES = """
-keep class SmallestApp { public static void main(java.lang.String[]); }
-keepclasseswithmembernames,includedescriptorclasses class * { native <methods>; }
"""
NO_PLATFORM = "-dontwarn android.**\n"
"""Reading Android's own classes would take R8 longer than all the rest."""
JSON = DOWNLOADS / "json.jar"
ENGINES = {
    "ai/onnxruntime": ["onnxruntime-android.aar"],
    "org/tensorflow/lite": ["tensorflow-lite.aar", "tensorflow-lite-api.aar"],
}


def app_jar(scratch):
    """The app and the library, with the library's resources, as Gradle packs them."""
    run(
        "javac",
        "--release",
        17,
        "-cp",
        BUILD / "library",
        "-d",
        scratch / "app",
        HERE / "tools/SmallestApp.java",
    )
    with zipfile.ZipFile(scratch / "app.jar", "w") as jar:
        for folder in (scratch / "app", BUILD / "library", HERE / "library/src/main/resources"):
            for path in filter(Path.is_file, folder.rglob("*")):
                jar.write(path, path.relative_to(folder))
    return scratch / "app.jar"


def shrink(scratch, rules, *arguments):
    """Returns each class's new name by its old one. R8 takes the library's rules from its jar."""
    (scratch / "rules.pro").write_text(rules)
    files = (
        "--pg-conf",
        scratch / "rules.pro",
        "--pg-map-output",
        scratch / "map",
        "--output",
        scratch / "out.jar",
    )
    run(*JAVA, "-cp", DOWNLOADS / "r8.jar", "com.android.tools.r8.R8", "--lib", JDK, *files, *arguments)
    renamed = re.findall(r"^(\S+) -> (\S+):$", (scratch / "map").read_text(), re.MULTILINE)
    return {old.replace(".", "/"): new.replace(".", "/") for old, new in renamed}


def named_in(native, name):
    """As a string, or within the symbol of one of the class's native methods."""
    return f"{name}\0".encode() in native or f"Java_{name.replace('/', '_')}_".encode() in native


def for_android(scratch, app, package, archives):
    """Every class that the engine's native code names must keep its name."""
    rules, native, classes = APP_RULES + NO_PLATFORM, b"", set()
    for name in archives:
        with zipfile.ZipFile(DOWNLOADS / name) as archive, zipfile.ZipFile(DOWNLOADS / f"{name}.jar") as jar:
            rules += archive.read("proguard.txt").decode() + "\n"
            native += b"".join(
                archive.read(n) for n in archive.namelist() if re.search(r"arm64.*_jni\.so", n)
            )
            classes |= {entry.removesuffix(".class") for entry in jar.namelist()}
    jars = [DOWNLOADS / f"{name}.jar" for name in archives]
    names = shrink(scratch, rules, "--min-api", setting("minSdk"), "--lib", JSON, app, *jars)
    needed = {name for name in classes if named_in(native, name)}
    if not needed:
        yield f"The native code of {package} names no class, so this shows nothing."
    if names["edge/mtmvis/Manifest"] == "edge/mtmvis/Manifest":
        yield "R8 did not rename the library, so this shows nothing."
    yield from (f"R8 renamed or removed {name}." for name in sorted(needed) if names.get(name) != name)
    print(f"With only {package}, it builds. Its native code names {len(needed)} classes.")


def on_this_jvm(scratch, app):
    """With no LiteRT, and through ONNX Runtime's real native code, it must answer as it did before."""
    engine = DOWNLOADS / "onnxruntime.jar"
    shrink(scratch, APP_RULES, "--classfile", "--no-data-resources", "--lib", JSON, app, engine)
    bundle = HERE.parent / "export/vectors/bundle"
    # The shrunk classes come first, so the engine's jar supplies only its native libraries.
    before, after = (
        run(*JAVA, "-cp", f"{jar}:{JSON}:{engine}", "SmallestApp", bundle)
        for jar in (app, scratch / "out.jar")
    )
    if after != before or not after.startswith("onnx "):
        yield f"The shrunk app answers {after!r}, and the whole one {before!r}."


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        app = app_jar(scratch)
        problems = [problem for engine in ENGINES.items() for problem in for_android(scratch, app, *engine)]
        problems += on_this_jvm(scratch, app)
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
