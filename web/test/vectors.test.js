/** The library against export/vectors/, in Chromium. */

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";
import { launch, libraryPage, ROOT } from "./harness.js";

const VECTORS = join(ROOT, "export/vectors");
const read = (name) => JSON.parse(readFileSync(join(VECTORS, name), "utf8"));
let browser;
let page;

before(async () => {
  browser = await launch();
  page = await libraryPage(browser, { "/vectors/": VECTORS });
});
after(() => browser.close());

function assertClose(found, expected, tolerance, what) {
  const [ours, theirs] = [found, expected].map((values) => values.flat(Infinity));
  assert.equal(ours.length, theirs.length, what);
  const worst = theirs.reduce((most, value, at) => Math.max(most, Math.abs(value - ours[at])), 0);
  assert.ok(worst <= tolerance, `${what} is off by ${worst}`);
}

const column = (rows, name) => rows.map((row) => row[name]);

/** A case's readings, one at a time, in the order in which a device would get them. */
function inOrder({ readings }) {
  return readings
    .flatMap(({ view, sensor, time_us, xyz }) =>
      time_us.map((timeUs, at) => ({
        view,
        sensor,
        timeUs,
        xyz: xyz[at].map((value) => value ?? Number.NaN),
      })),
    )
    .sort((a, b) => a.timeUs - b.timeUs);
}

test("readings become the reference windows", async () => {
  const layout = read("bundle/manifest.json");
  for (const expected of read("windows.json")) {
    const found = await page.evaluate(
      ([layout, readings]) => {
        const windows = [];
        const windower = new lib.Windower(layout, [...layout.streams.keys()], (window) =>
          windows.push(window),
        );
        for (const { view, sensor, timeUs, xyz } of readings) {
          const source = layout.streams.findIndex((s) => s.view === view && s.sensor === sensor);
          windower.push(source, timeUs, xyz);
        }
        windower.flush();
        return windows.map((w) => ({ number: w.number, present: [...w.present], signal: [...w.signal] }));
      },
      [layout, inOrder(expected)],
    );
    assert.deepEqual(column(found, "number"), expected.numbers, expected.name);
    assertClose(column(found, "present"), expected.present, 0, expected.name);
    assertClose(column(found, "signal"), expected.windows, 1e-4, expected.name);
  }
});

for (const file of readdirSync(VECTORS, { recursive: true }).filter((name) =>
  name.endsWith("outputs.json"),
)) {
  test(`a stream gives ${file}`, async () => {
    for (const [number, source] of read("windows.json").entries()) {
      const expected = read(file)[number];
      const found = await page.evaluate(
        async ([folder, readings]) => {
          const recognizer = await lib.Recognizer.load(folder);
          const answers = [];
          const stream = recognizer.stream((answer) => answers.push(answer), { describe: true });
          for (const { view, sensor, timeUs, xyz } of readings) stream.push(sensor, timeUs / 1e6, xyz, view);
          await stream.flush();
          await recognizer.close();
          return answers.map((a) => ({
            probabilities: [...a.probabilities],
            unknown: a.unknown,
            descriptors: [...(a.descriptors ?? [])],
            routine: a.manifest.routines.indexOf(a.routine),
          }));
        },
        [join("/vectors", dirname(file), "bundle"), inOrder(source)],
      );
      assertClose(
        column(found, "probabilities"),
        expected.probabilities,
        1e-4,
        `${source.name}: probabilities`,
      );
      assertClose(column(found, "unknown"), expected.unknown, 1e-3, `${source.name}: unknown`);
      if (expected.descriptors)
        assertClose(column(found, "descriptors"), expected.descriptors, 1e-3, source.name);
      if (expected.routine) {
        assert.deepEqual(
          column(found, "routine"),
          expected.routine.map((row) => row.indexOf(Math.max(...row))),
        );
      }
    }
  });
}

test("live readings give the reference windows, each at its push, and the reference refusals", async () => {
  const layout = read("bundle/manifest.json");
  for (const expected of read("live.json")) {
    const { windows, refusal } = await page.evaluate(
      ([layout, streams, pushes]) => {
        const windows = [];
        let push = null;
        const windower = new lib.Windower(layout, streams, ({ startUs, present, signal }) => {
          const samples = layout.window_samples;
          const means = Array(3 * present.length).fill(0);
          for (const [at, value] of signal.entries()) means[Math.floor(at / samples)] += value / samples;
          windows.push({ push, start_us: startUs, present: [...present], means });
        });
        try {
          for (const [number, [stream, timesUs, rows]] of JSON.parse(pushes).entries()) {
            push = number;
            const readings = timesUs.map((timeUs, at) => ({ timeUs, xyz: rows[at] }));
            if (readings.length > 1) windower.pushMany(streams.indexOf(stream), readings);
            else windower.push(streams.indexOf(stream), timesUs[0], rows[0]);
          }
        } catch (error) {
          return { windows, refusal: error.kind ?? error.stack };
        }
        push = null;
        windower.flush();
        return { windows, refusal: null };
      },
      [layout, expected.streams, JSON.stringify(expected.pushes)],
    );
    assert.equal(refusal, expected.refusal, expected.name);
    assert.deepEqual(column(windows, "push"), column(expected.windows, "push"), expected.name);
    for (const [name, tolerance] of Object.entries({ start_us: 1, present: 0, means: 1e-4 })) {
      assertClose(
        column(windows, name),
        column(expected.windows, name),
        tolerance,
        `${expected.name}: ${name}`,
      );
    }
  }
});

test("outputs become the reference labels", async () => {
  for (const expected of read("labels.json")) {
    const found = await page.evaluate((given) => {
      const rule = new lib.LabelFilter({
        ...given,
        filter: given.filter ?? lib.defaultFilter(given.unknown_threshold),
      });
      let belief;
      return given.numbers.map((number, at) => {
        const past = given.numbers[at - 1] === number - 1 ? belief : undefined;
        belief = rule.step(past, given.probabilities[at], given.unknown[at]);
        return rule.answer(belief);
      });
    }, expected);
    assert.deepEqual(column(found, "label"), expected.label, expected.name);
    assertClose(column(found, "confidence"), expected.confidence, 1e-5, expected.name);
  }
});

test("labels become the reference events", async () => {
  for (const expected of read("events.json")) {
    const found = await page.evaluate((given) => {
      const finder = new lib.EventFinder(given);
      const events = given.numbers.map((number, at) => {
        const endS = (number * given.hop_samples + given.window_samples) / given.rate_hz;
        return {
          at,
          ...finder.add({ number, endS, label: given.label[at], confidence: given.confidence[at] }),
        };
      });
      return [...events, { at: null, ...finder.flush() }].filter(({ label }) => label);
    }, expected);
    for (const name of ["at", "label"])
      assert.deepEqual(column(found, name), column(expected.found, name), expected.name);
    const theirs = expected.found.map((event) => [event.start_s, event.end_s, event.confidence]);
    assertClose(
      found.map((event) => [event.startS, event.endS, event.confidence]),
      theirs,
      1e-5,
      expected.name,
    );
  }
});

test("a stage has the reference bytes", async () => {
  const found = await page.evaluate(
    ({ descriptor_id, definition, width, labels, label, present, descriptors }) => {
      const spec = { descriptors: { definition, shape: [width] } };
      const stage = new lib.Stage({ descriptor_id, streams: present[0], spec });
      for (const [at, code] of label.entries()) {
        stage.add(labels[code], {
          present: present[at],
          descriptors: Float32Array.from(descriptors[at].flat()),
        });
      }
      return [...stage.encode()];
    },
    read("stage-2.json"),
  );
  assert.deepEqual(found, [...readFileSync(join(VECTORS, "stage-2.bin"))]);
});

test("every half float, and points between each two, are rounded as Chromium rounds them", async () => {
  const wrong = await page.evaluate(() => {
    const halves = new Float16Array(Uint16Array.from({ length: 0x7c00 }, (_, bits) => bits).buffer);
    const shares = [0, 0.49, 0.5, 0.51];
    const values = [...halves]
      .slice(1)
      .flatMap((high, at) => shares.map((s) => halves[at] + s * (high - halves[at])));
    const signed = [...values, ...values.map((value) => -value)].map(Math.fround);
    const expected = new Uint16Array(Float16Array.from(signed).buffer);
    return signed.filter((value, at) => lib.halfBits(value) !== expected[at]);
  });
  assert.deepEqual(wrong, []);
});

test("a bundle with integer layers passes its self-check", async () => {
  const precision = await page.evaluate(async () => {
    const recognizer = await lib.Recognizer.load("/vectors/integers/bundle");
    await recognizer.close();
    return recognizer.manifest.precision;
  });
  assert.equal(precision, "int8");
});
