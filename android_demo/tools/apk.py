"""What Android's Gradle plugin would do, with Debian's tools and D8. `check` calls it."""

import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent
BUILD = HERE / "build"
DOWNLOADS = BUILD / "downloads"
ANDROID_JAR = DOWNLOADS / "android-all.jar"
JDK = Path(shutil.which("javac")).resolve().parent.parent
JAVA = "java", "-XX:TieredStopAtLevel=1"  # For short runs, the quick compiler alone takes less time.
ANDROID = "{http://schemas.android.com/apk/res/android}"
PAGE_BYTES = 16384
ABIS = ("arm64-v8a", "armeabi-v7a", "x86_64")
# A device takes an update only under the same key. This is the one that Android Studio's debug builds use.
KEYSTORE = Path.home() / ".android/debug.keystore"


def run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def setting(name):
    return re.search(rf"\b{name} = '?([\w.]+)", (HERE / "app/build.gradle").read_text())[1]


def resources():
    """Write the merged manifest, the compiled resources and R.java."""
    ET.register_namespace("android", ANDROID.strip("{}"))
    manifest = ET.parse(HERE / "app/src/main/AndroidManifest.xml")
    for parent in list(manifest.iter()):
        parent[:] = [
            node for node in parent if node.get("{http://schemas.android.com/tools}node") != "remove"
        ]
    root = manifest.getroot()
    root.set("package", setting("namespace"))
    root.attrib |= {ANDROID + name: setting(name) for name in ("versionCode", "versionName")}
    root.insert(
        0, ET.Element("uses-sdk", {f"{ANDROID}{k}Version": setting(k) for k in ("minSdk", "targetSdk")})
    )
    root.find("application").set(ANDROID + "extractNativeLibs", "false")
    manifest.write(BUILD / "AndroidManifest.xml")
    run("aapt2", "compile", "--dir", HERE / "app/src/main/res", "-o", BUILD / "resources.zip")
    inputs = "-I", ANDROID_JAR, "--manifest", BUILD / "AndroidManifest.xml", BUILD / "resources.zip"
    run("aapt2", "link", *inputs, "-0", "arsc", "--java", BUILD / "generated", "-o", BUILD / "resources.apk")


def dex():
    """ONNX Runtime's telemetry classes are left out."""
    with zipfile.ZipFile(BUILD / "classes.jar", "w") as jar:
        for folder in (BUILD / "library", BUILD / "app"):
            for path in folder.rglob("*.class"):
                jar.write(path, path.relative_to(folder))
        for archive in DOWNLOADS.glob("*.aar.jar"):
            with zipfile.ZipFile(archive) as engine:
                for name in engine.namelist():
                    if name.endswith(".class") and "telemetry" not in name.lower():
                        jar.writestr(name, engine.read(name))
    d8 = *JAVA, "-cp", DOWNLOADS / "r8.jar", "com.android.tools.r8.D8", "--release"
    platform = "--min-api", setting("minSdk"), "--lib", JDK, "--lib", ANDROID_JAR
    run(*d8, *platform, "--output", BUILD, BUILD / "classes.jar")
    return BUILD / "classes.dex"


def package():
    """LiteRT 2.16's native libraries are not aligned for 16 KB pages, so only ONNX Runtime's go in."""
    draft, apk = shutil.copy(BUILD / "resources.apk", BUILD / "unaligned.apk"), BUILD / "edge-mtmvis.apk"
    with zipfile.ZipFile(draft, "a") as out, zipfile.ZipFile(DOWNLOADS / "onnxruntime-android.aar") as engine:
        out.write(dex(), "classes.dex", zipfile.ZIP_DEFLATED)
        for name in engine.namelist():
            if name.endswith(".so") and name.split("/")[1] in ABIS:
                out.writestr(name.replace("jni/", "lib/"), engine.read(name))
    run("zipalign", "-f", PAGE_BYTES, draft, apk)
    draft.unlink()
    if not KEYSTORE.exists():
        KEYSTORE.parent.mkdir(exist_ok=True)
        key = "-alias", "androiddebugkey", "-keyalg", "RSA", "-validity", 10950, "-dname", "CN=Android Debug"
        run("keytool", "-genkeypair", "-keystore", KEYSTORE, "-storepass", "android", *key)
    schemes = "--v1-signing-enabled", "false", "--v4-signing-enabled", "false"
    run("apksigner", "sign", "--ks", KEYSTORE, "--ks-pass", "pass:android", *schemes, apk)


if __name__ == "__main__":
    {"resources": resources, "package": package}[sys.argv[1]]()
