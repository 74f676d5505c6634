/** The browser's half of benchmarks/browser.py. It takes a job and a folder, and prints JSON. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { labelsFromEvents } from "./as-events.js";
import { addSensors, launch, libraryPage, newPage, PHONE, ROOT, sleep, start } from "./harness.js";

const [job, folder] = process.argv.slice(2);
const browser = await launch();

/** `sample.json`, which has 50 readings a second, as a function of time. */
function sample(fromS = 0, lengthS = Infinity) {
  const { acc, gyro } = JSON.parse(readFileSync(join(folder, "sample.json"), "utf8"));
  return (timeS) => {
    const at = Math.min(Math.round(50 * (fromS + (timeS % lengthS))), acc.length - 1);
    return { acc: acc[at], gyro: gyro[at] };
  };
}

/** Seconds from a tap on the button until the element's text matches, on the page's own clock. */
function secondsUntil(page, button, id, pattern) {
  return page.evaluate(
    ([button, id, pattern]) =>
      new Promise((resolve) => {
        const startMs = performance.now();
        const watched = document.getElementById(id);
        const look = () => pattern.test(watched.textContent) && resolve((performance.now() - startMs) / 1000);
        new MutationObserver(look).observe(watched, { childList: true });
        document.getElementById(button).click();
      }),
    [button, id, pattern],
  );
}

const jobs = {
  /** Each table's labels, from events that come faster than in life. */
  async events() {
    const page = await libraryPage(browser, { "/data/": folder });
    const answers = {};
    for (const name of readdirSync(folder).filter((file) => file.endsWith(".csv"))) {
      answers[name] = await page.evaluate(labelsFromEvents, {
        bundle: "/data/bundle",
        table: `/data/${name}`,
      });
    }
    return answers;
  },

  /** The sample's labels, through Chromium's own sensors and in real time. */
  async sensors() {
    const page = await libraryPage(browser, { "/data/": folder }, PHONE);
    const move = await addSensors(page);
    await move(sample()(0));
    await page.evaluate(async () => {
      globalThis.answers = [];
      const device = new lib.Device(await lib.Recognizer.load("/data/bundle"), (answer) =>
        answers.push(answer),
      );
      await lib.watchMotion((frame) => device.push(frame));
    });
    const beganS = await page.evaluate(() => performance.now() / 1000);
    await move(sample(), 15);
    await sleep(JSON.parse(readFileSync(join(folder, "sample.json"), "utf8")).acc.length * 20);
    return page.evaluate(
      (beganS) => answers.map(({ startS, label }) => ({ startS: startS - beganS, label })),
      beganS,
    );
  },

  async speed() {
    const page = await libraryPage(browser, { "/data/": folder });
    const figures = await page.evaluate(async () =>
      lib.benchmark(await lib.Recognizer.load("/data/bundle"), { runs: 5000, pacedWindows: 0 }),
    );
    return { browser: `Chromium ${browser.version()}`, ...figures };
  },

  /** The waits that a wearer notices, against `live`. It also takes the pictures for the docs. */
  async waits() {
    const server = start(folder, "live", "--host", "127.0.0.1", "--port", "0");
    const page = await newPage(browser, PHONE);
    const picture = (name) => page.screenshot({ path: join(ROOT, "docs/images", `browser-${name}.png`) });
    const move = await addSensors(page);
    const waits = { first_label_s: [], upload_to_live_s: [] };
    await page.goto(await server.line(/http:\S+#token=\S+/));
    await page.locator("#activities").getByText("walking").waitFor();
    for (const fromS of [0, 90, 120]) {
      await move(sample(fromS, 30), 15);
      waits.first_label_s.push(await secondsUntil(page, "toggle", "detail", /sure/));
      await sleep(8000);
      await picture("live");
      await page.locator("#toggle").click();
    }
    for (const [number, name] of ["skipping", "cycling", "rowing"].entries()) {
      const hertz = 2.4 / (number + 1);
      const wave = (t, phase) => Math.sin(2 * Math.PI * hertz * t + phase);
      await move((t) => ({
        acc: [7 + 5 * wave(t, 0), 3 * wave(t, 1) - 3 * number, 5 + wave(t, 2)],
        gyro: [wave(t, 3), 0.5 * wave(t, 1), 0],
      }));
      await page.locator("#teach").click();
      await page.getByLabel("Name").fill(name);
      if (number === 0) await picture("teach");
      await page.getByRole("button", { name: "Record" }).click();
      await page.locator("#pocket").getByText("Done").waitFor();
      await page.keyboard.press("Escape");
      waits.upload_to_live_s.push(
        await secondsUntil(page, "upload", "outcome", new RegExp(`Learned ${name}`)),
      );
    }
    await page.emulateMedia({ colorScheme: "dark" });
    await sleep(6000);
    await picture("learned");
    await server.stop();
    return waits;
  },
};

console.log(JSON.stringify(await jobs[job]()));
await browser.close();
