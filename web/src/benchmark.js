/** Times a bundle as `edge-mtmvis profile` does on other targets. docs/profiling.md defines the figures. */

import { selfCheckWindow } from "./manifest.js";

/** @import { Recognizer } from "./recognizer.js" */

/** Browsers compile hot code in the background, which takes longer than a fixed few calls. */
const WARM_UP_MS = 1000;

/** @param {number[]} elapsedMs */
function latency(elapsedMs) {
  const sorted = elapsedMs.toSorted((a, b) => a - b);
  const at = (/** @type {number} */ share) =>
    Math.round(1e4 * sorted[Math.round(share * (sorted.length - 1))]) / 10;
  return { p50_us: at(0.5), p95_us: at(0.95), p99_us: at(0.99) };
}

/** @param {() => Promise<unknown>} call */
async function elapsedMs(call) {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

/**
 * A call that pushes one hop of every stream, a reading at a time, and resolves with its label.
 * @param {Recognizer} recognizer
 * @param {number} rateHz
 */
function feed(recognizer, rateHz) {
  const { streams, hop_samples, rate_hz } = recognizer.manifest;
  const stream = recognizer.stream(() => {});
  const readings = Array.from({ length: 97 }, (_, at) => [
    Math.sin(at),
    Math.cos(0.3 * at),
    9.8 + Math.sin(2 * at),
  ]);
  let hops = 0;
  let tick = 0;
  return () => {
    const endS = (++hops * hop_samples) / rate_hz;
    for (; tick / rateHz < endS; tick++) {
      for (const { sensor, view } of streams)
        stream.push(sensor, tick / rateHz, readings[tick % readings.length], view);
    }
    return stream.answered();
  };
}

/**
 * @param {Recognizer} recognizer
 * @param {{runs: number, pacedWindows: number, rateHz?: number}} options Readings come at `rateHz`: by
 *   default the 60 Hz of a browser's motion events.
 */
export async function benchmark(recognizer, { runs, pacedWindows, rateHz = 60 }) {
  const { manifest } = recognizer;
  const window = selfCheckWindow(manifest);
  const present = new Float32Array(manifest.streams.length).fill(1);
  const classifier = await recognizer.withClassifier((own) => own);
  const runEngine = () => classifier.run(window, present);
  const pushHop = feed(recognizer, rateHz);
  for (const end = performance.now() + WARM_UP_MS; performance.now() < end; ) await pushHop();

  const [alone, whole, paced] = /** @type {number[][]} */ ([[], [], []]);
  for (let run = 0; run < runs; run++) {
    alone.push(await elapsedMs(runEngine));
    whole.push(await elapsedMs(pushHop));
  }
  for (let count = 0; count < pacedWindows; count++) {
    await new Promise((resolve) => setTimeout(resolve, (1000 * manifest.hop_samples) / manifest.rate_hz));
    paced.push(await elapsedMs(pushHop));
  }
  return {
    engine_alone: latency(alone),
    readings_to_label: latency(whole),
    paced: paced.length ? latency(paced) : null,
  };
}
