/** The library as someone else's page uses it. */

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { labelsFromEvents } from "./as-events.js";
import * as harness from "./harness.js";

const folder = harness.scratchFolder();
const BUNDLE = join(harness.ROOT, "export/vectors/bundle");
let browser;
let page;

before(async () => {
  browser = await harness.launch();
  page = await harness.libraryPage(browser, { "/bundle/": BUNDLE, "/scratch/": folder });
});
after(() => browser.close());

test("the example in the README shows a label", async () => {
  const site = await harness.staticSite(await harness.example(), {
    ...harness.INSTALLED,
    "/bundle/": BUNDLE,
  });
  const own = await harness.newPage(browser, harness.PHONE);
  const move = await harness.addSensors(own);
  await move({ acc: [0, 5.9, 7.8], gyro: [0, 0, 0] });
  await own.goto(site);
  await own.locator("button:enabled").click();
  await own.getByText(/^(sitting|unknown)$/).waitFor();
  assert.deepEqual(own.faults, []);
  await own.close();
});

test("real motion, as Chromium rounds it, is labelled as well as in Python", async (t) => {
  const { truth, right } = JSON.parse(harness.python(folder, join(import.meta.dirname, "real_motion.py")));
  const answers = await page.evaluate(labelsFromEvents, {
    bundle: "/scratch/bundle",
    table: "/scratch/newcomer.csv",
  });
  const labelled = truth.flatMap((label, at) => (label ? [label === answers[at]?.label] : []));
  const ours = (100 * labelled.filter(Boolean).length) / labelled.length;
  t.diagnostic(`${ours.toFixed(1)}% of ${labelled.length} windows, against Python's ${right.toFixed(1)}%`);
  assert.ok(labelled.length > 300 && right > 60 && Math.abs(ours - right) <= 2);
});

test("a damaged, edited or newer bundle is refused with the cause", async () => {
  const messages = await page.evaluate(async () => {
    const { files } = await lib.Bundle.fetch("/bundle");
    const text = new TextDecoder().decode(files["manifest.json"]);
    const withManifest = (edited) => ({ ...files, "manifest.json": new TextEncoder().encode(edited) });
    const wrongAnswers = await lib.Bundle.fetch("/bundle");
    wrongAnswers.manifest.self_check.probabilities[0] += 0.1;
    const attempts = [
      lib.Bundle.fromFiles(withManifest(text.replace("rowing", "sawing"))),
      lib.Bundle.fromFiles(withManifest(text.slice(0, 99))),
      lib.Bundle.fromFiles(withManifest(text.replace(/"format_version": \d/, '"format_version": 99'))),
      lib.Bundle.fromFiles({ ...files, "model.tflite": files["model.tflite"].slice(1) }),
      lib.Bundle.fromFiles({ "manifest.json": files["manifest.json"] }),
      lib.Bundle.fromZip(files["model.tflite"]),
      lib.Bundle.fetch("/nowhere"),
      lib.Recognizer.load(wrongAnswers),
      lib.Bundle.fromFiles(withManifest(text.replaceAll("\n", "\r\n"))).then(() => "accepted"),
    ];
    return Promise.all(
      attempts.map((attempt) => attempt.catch((error) => `${error.name}: ${error.message}`)),
    );
  });
  const causes = [
    "edited",
    "not JSON",
    "newer",
    "damaged",
    "--format tflite",
    "zip",
    "not a bundle",
    "self-check",
  ];
  for (const [at, cause] of causes.entries())
    assert.match(messages[at], new RegExp(`^BundleError: .*${cause}`));
  assert.equal(messages.at(-1), "accepted");
});

test("an iPhone's event gives an Android phone's readings", async () => {
  const userAgent = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15";
  const iPhone = await harness.libraryPage(browser, {}, { userAgent });
  const readings = (sign) => {
    const accelerationIncludingGravity = { x: sign * 0.123, y: sign * -2.345, z: sign * 9.456 };
    const rotationRate = { alpha: 180, beta: -90, gamma: 0.01 };
    return lib.frameOf(new DeviceMotionEvent("devicemotion", { accelerationIncludingGravity, rotationRate }))
      .readings;
  };
  const android = await page.evaluate(readings, 1);
  assert.deepEqual(await iPhone.evaluate(readings, -1), android);
  assert.deepEqual(android.acc, [0.123, -2.345, 9.456]);
  assert.deepEqual(android.gyro.slice(0, 2), [Math.PI, -Math.PI / 2]);
  await iPhone.close();
});

test("a saved recording is read by Python, stays text, and is read back as a spreadsheet saves it", async () => {
  const label = '=1+1, "<b>" Zähne';
  const { csv, sameAgain } = await page.evaluate((label) => {
    const frames = Array.from({ length: 600 }, (_, at) => ({
      timeS: at / 50,
      readings: { acc: [(at % 7) / 4, 9.75, -0.5] },
    }));
    const csv = new lib.Recording({ label, view: "phone", frames }).toCsv("p1", "first");
    const [header, ...rows] = csv
      .replace(/,(?! )/g, ";")
      .replaceAll(".", ",")
      .split("\n");
    const resaved = ["My walk", header.toUpperCase(), "", ...rows.reverse()].join("\r\n");
    const read = [csv, resaved].map((text) => lib.Recording.fromCsv(text, "phone"));
    return {
      csv,
      sameAgain: read.map((r) => r.label === label && JSON.stringify(r.frames) === JSON.stringify(frames)),
    };
  }, label);
  assert.deepEqual(sameAgain, [true, true]);
  assert.ok(csv.includes('" =1+1'));
  writeFileSync(join(folder, "saved.csv"), csv);
  const predictions = JSON.parse(harness.cli(folder, "predict", BUNDLE, "saved.csv", "--json"));
  assert.equal(predictions[0].true_label, label);
});

test("a long stream takes no more of the engine's memory, and goes on through a change of bundle", async () => {
  const { answers, grownBytes } = await page.evaluate(async () => {
    const recognizer = await lib.Recognizer.load("/bundle");
    const wasm = (await lib.loadEngine()).liteRtWasm;
    let answers = 0;
    const stream = recognizer.stream(() => answers++, { view: "phone", sensors: ["acc"] });
    const heapTop = () => {
      const address = wasm._malloc(64 << 20);
      wasm._free(address);
      return address;
    };
    const before = heapTop();
    for (let tick = 0; tick < 25 * 5001; tick++) {
      stream.push("acc", tick / 20, [Math.sin(tick), 9.8, 0]);
      if (tick % 500 === 0) await stream.answered();
      if (tick === 60_000) recognizer.switchTo(await lib.Bundle.fetch("/bundle"));
    }
    await stream.flush();
    return { answers, grownBytes: heapTop() - before };
  });
  assert.equal(answers, 5000);
  assert.ok(grownBytes < 1e6, `${grownBytes} bytes more`);
  assert.deepEqual(page.faults, []);
});

test("a stream takes readings in chunks, refuses a wrong unit, and then goes on", async () => {
  const found = await page.evaluate(async () => {
    const labels = [];
    const recognizer = await lib.Recognizer.load("/bundle");
    const stream = recognizer.stream(({ best }) => labels.push(best), { view: "phone", sensors: ["acc"] });
    const times = Array.from({ length: 100 }, (_, at) => at / 20);
    const pushAll = (xyz) => stream.push("acc", times, Array(times.length).fill(xyz));
    const refusal = await Promise.try(pushAll, [0, 0.6, 0.8]).catch(
      (error) => `${error.name}: ${error.message}`,
    );
    pushAll([0, 5.9, 7.8]);
    await stream.flush();
    return { refusal, labels };
  });
  assert.match(found.refusal, /^ReadingsError: .*not in g/);
  assert.deepEqual(found.labels, ["sitting", "sitting", "sitting"]);
});

test("a stream reports events, and a whole recording is not taught as one", async () => {
  const { events, refusal } = await page.evaluate(async () => {
    const bundle = await lib.Bundle.fetch("/bundle");
    bundle.manifest.events = { lag_s: 0.75, activities: [{ label: "jogging", least_s: 1, least_gap_s: 2 }] };
    bundle.manifest.unknown_threshold = 1e6; // Its made-up motion is not quite this.
    const recognizer = await lib.Recognizer.load(bundle);
    const events = [];
    const device = new lib.Device(recognizer, () => {}, { onEvent: ({ label }) => events.push(label) });
    const frames = Array.from({ length: 20 * 50 }, (_, at) => {
      const [timeS, swing] = [at / 20, Math.sin((2 * Math.PI * 2.8 * at) / 20)];
      const jogs = Math.floor(timeS / 10) % 2 === 1;
      return { timeS, readings: { acc: jogs ? [3.5 * swing, 9.8 + 7 * swing, 2 * swing] : [0, 5.9, 7.8] } };
    });
    for (const frame of frames) device.push(frame);
    await device.flush();
    const recording = new lib.Recording({ label: "jogging", view: "phone", frames });
    return { events, refusal: await recording.stages(recognizer).catch((error) => error.message) };
  });
  assert.deepEqual(events, ["jogging", "jogging"]);
  assert.match(refusal, /is an event/);
});

test("a token goes only to HTTPS or loopback, and a strange answer leaves a stage waiting", async () => {
  const found = await page.evaluate(async () => {
    const token = `${"0".repeat(16)}.${"a".repeat(43)}`;
    const refusal = (server, token) => {
      try {
        return new lib.Client(server, token); // It sends nothing yet.
      } catch (error) {
        return error.message;
      }
    };
    const sync = new lib.Sync(new lib.Client("/", token)); // This site answers 404, with no `detail`.
    const id = await sync.upload({ encode: () => new Uint8Array(3) });
    const failure = await sync
      .send()
      .next()
      .catch((error) => error.name);
    const refusals = [refusal("http://tuner.invalid", token), refusal("/", "secret")];
    return { refusals, failure, stillWaits: (await sync.waiting()).includes(id) };
  });
  assert.match(found.refusals.join(" "), /loopback only.* not a token/);
  assert.deepEqual([found.failure, found.stillWaits], ["ServerAwayError", true]);
});

test("the lock file names no host to download from", () => {
  assert.doesNotMatch(readFileSync(join(harness.ROOT, "web/package-lock.json"), "utf8"), /"resolved"/);
});
