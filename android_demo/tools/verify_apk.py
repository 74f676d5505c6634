"""Checks an APK's signature, alignment and manifest, and that it uses nothing that API 24 lacks."""

import re
import struct
import sys
import zipfile
from pathlib import Path

from apk import ABIS, DOWNLOADS, HERE, PAGE_BYTES, run, setting

BEHIND_VERSION_CHECKS = {
    # API 26, in SensingService.
    "android/app/NotificationChannel",
    "android/app/NotificationManager.createNotificationChannel",
    "android/app/Notification$Builder.setChannelId",
    # API 26, in Restarter.
    "android/content/Context.startForegroundService",
    # API 26. ONNX Runtime unpacks its native library with these, but only where it is not on Android.
    "java/nio/file/Files",
    "java/nio/file/Path",
    "java/nio/file/Paths",
    "java/nio/file/attribute/FileAttribute",
}
LITERT_MIN_API = {"1.4.0": 26, "1.4.2": 21}
"""As its makers state it. Below that, its native library does not load. Add a release before using it."""
PERMISSIONS = {
    "ACTIVITY_RECOGNITION",
    "FOREGROUND_SERVICE",
    "FOREGROUND_SERVICE_HEALTH",
    "INTERNET",
    "POST_NOTIFICATIONS",
    "RECEIVE_BOOT_COMPLETED",
    "WAKE_LOCK",
}


def signature(apk):
    if "Scheme v2): true" not in run("apksigner", "verify", "--verbose", apk):
        yield "It has no v2 signature."


def alignment(apk):
    """Android maps these files straight from the APK."""
    content = apk.read_bytes()
    with zipfile.ZipFile(apk) as archive:
        names = archive.namelist()
        yield from (f"{abi} has no engine." for abi in ABIS if f"lib/{abi}/libonnxruntime.so" not in names)
        for entry in archive.infolist():
            native = entry.filename.endswith(".so")
            start = (
                entry.header_offset + 30 + sum(struct.unpack_from("<HH", content, entry.header_offset + 26))
            )
            mapped = entry.compress_type == zipfile.ZIP_STORED and not start % (PAGE_BYTES if native else 4)
            if (native or entry.filename == "resources.arsc") and not mapped:
                yield f"{entry.filename} is compressed, or not aligned in the APK."
            elif native and content[start + 4] == 2:  # 64-bit ELF.
                table, size, count = struct.unpack_from("<Q14xHH", content, start + 32)
                segments = [
                    struct.unpack_from("<I44xQ", content, start + table + i * size) for i in range(count)
                ]
                if any(kind == 1 and align < PAGE_BYTES for kind, align in segments):
                    yield f"{entry.filename} is not built for 16 KB pages."


def manifest(apk, defined):
    elements = []
    for text in run("aapt2", "dump", "xmltree", apk, "--file", "AndroidManifest.xml").split("E: ")[1:]:
        elements.append((text.split()[0], dict(re.findall(r':(\w+)\(0x\w+\)="?([^"\s]+)', text))))
    one = dict(elements)
    components = {
        found["name"]: found
        for tag, found in elements
        if tag in ("activity", "service", "receiver", "provider")
    }
    asked = {found["name"].rpartition(".")[2] for tag, found in elements if tag == "uses-permission"}
    open_to_all = {
        name for name, c in components.items() if c["exported"] == "true" and "permission" not in c
    }
    for_adb = {name for name, c in components.items() if c.get("permission") == "android.permission.DUMP"}
    classes = [
        (setting("namespace") + name).replace(".", "/") for name in (*components, one["application"]["name"])
    ]
    facts = {
        "API 24 to 36": one["uses-sdk"] == {"minSdkVersion": "24", "targetSdkVersion": "36"},
        "only the listed permissions": asked == PERMISSIONS,
        "no backups": one["application"]["allowBackup"] == "false",
        "no debugging": "debuggable" not in one["application"],
        "a network security configuration": "networkSecurityConfig" in one["application"],
        "only the two screens open to other apps": open_to_all == {".PhoneActivity", ".GlassActivity"},
        "install and benchmark for adb alone": for_adb == {".InstallActivity", ".BenchmarkActivity"},
        "a service of the type health": one["service"]["foregroundServiceType"] == "0x00000100",
        "a class for each component": all(name in defined for name in classes),
    }
    yield from (f"The manifest should have {fact}." for fact, holds in facts.items() if not holds)


def engines():
    """Each engine that Gradle's build names must load on the app's oldest Android."""
    litert = re.search(r"litert:litert:([\d.]+)", (HERE / "app/build.gradle").read_text())[1]
    with zipfile.ZipFile(DOWNLOADS / "onnxruntime-android.aar") as archive:
        stated = re.search(rb'minSdkVersion="(\d+)"', archive.read("AndroidManifest.xml"))
    for engine, api in ((f"LiteRT {litert}", LITERT_MIN_API[litert]), ("ONNX Runtime", int(stated[1]))):
        if api > int(setting("minSdk")):
            yield f"{engine} needs API {api}, and the app says {setting('minSdk')}."


def platform():
    """Each public class of API 24, with its parents and members."""
    listed = DOWNLOADS / "android-api-level-24.signature"
    text = run("java", "-cp", DOWNLOADS / "animal-sniffer.jar", HERE / "tools/ApiList.java", listed)
    rows = (line.split("\t") for line in text.splitlines())
    return {name: (parents.split(), set(members.split())) for name, parents, members in rows}


def member(name, kind):
    return name + ("" if kind.startswith("(") else "#") + kind


def disassembled(apk):
    """The APK's classes, as `platform` has them; the classes that they name; and the members they use."""
    defined, named, used = {}, set(), set()
    for text in run("dexdump", "-d", apk).split("\nClass #")[1:]:
        name, *parents = re.findall(r"(?:Class descriptor|Superclass|#\d+) +: 'L(\S+);'", text)
        members = re.findall(r"name +: '(\S+)'\n +type +: '(\S+)'", text)
        defined[name] = parents, {member(*found) for found in members}
        code = "\n".join(re.findall(r"\|[0-9a-f]{4}: (?!const-string).*|0x\w{4} -> .*|L\S+; -> 0x", text))
        named |= {*parents, *re.findall(r"L([\w$]+(?:/[\w$-]+)+);", code + str(members))}
        used |= set(re.findall(r" L(\S+?);\.([^:\s]+):(\S+) // (?:method|field)@", code))
    return defined, named, used


def references(defined, named, used):
    known = platform() | defined

    def has(owner, wanted):
        parents, members = known.get(owner, ((), ()))
        return wanted in members or any(has(parent, wanted) for parent in parents)

    lacking = named - set(known)
    lacking |= {f"{c}.{name}" for c, name, kind in used if c in known and not has(c, member(name, kind))}
    yield from (
        f"{name} is neither in the APK nor in API 24." for name in sorted(lacking - BEHIND_VERSION_CHECKS)
    )
    yield from (f"{name} is listed, but not used." for name in sorted(BEHIND_VERSION_CHECKS - lacking))


def main(apk):
    defined, named, used = disassembled(apk)
    problems = [*signature(apk), *alignment(apk), *manifest(apk, defined), *references(defined, named, used)]
    problems += engines()
    if problems:
        sys.exit("\n".join(problems))
    print(f"The APK is signed and aligned, and its {len(used):,} uses of {len(named)} classes resolve.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
