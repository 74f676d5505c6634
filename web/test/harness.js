/** Real parts for the tests: Chromium with emulated sensors, the command line, and a static site. */

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const ROOT = resolve(import.meta.dirname, "../..");
const PYTHON = process.env.PYTHON ?? "python3";
/** Generous, since a test waits this long only when something is broken. */
const PATIENCE_MS = Number(process.env.PATIENCE_S ?? 120) * 1000;

export const PHONE = {
  viewport: { width: 390, height: 780 },
  deviceScaleFactor: 1.5,
  hasTouch: true,
  isMobile: true,
};
export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

export function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "edge-mtmvis-web-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs Python to its end, and returns what it printed. */
export function python(cwd, ...words) {
  return execFileSync(PYTHON, words, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}

export const cli = (cwd, ...words) => python(cwd, "-m", "edge_mtmvis", ...words);

/** Starts a command that goes on running. `line(pattern)` waits for the first match in what it prints. */
export function start(cwd, ...words) {
  const child = spawn(PYTHON, ["-m", "edge_mtmvis", ...words], { cwd });
  const printed = { stdout: [], stderr: [] };
  for (const name of ["stdout", "stderr"]) {
    createInterface({ input: child[name] }).on("line", (line) => printed[name].push(line));
  }
  process.on("exit", () => child.kill());
  const ended = once(child, "close").then(([status]) => status);
  const all = () => [...printed.stdout, ...printed.stderr].join("\n");
  return {
    printed,
    ended,
    all,
    async line(pattern) {
      while (!pattern.test(all())) {
        if (child.exitCode !== null || child.signalCode) throw new Error(`${words[0]} ended:\n${all()}`);
        await sleep(100);
      }
      return pattern.exec(all())[0];
    },
    stop() {
      child.kill();
      return ended;
    },
  };
}

/** A page whose errors and policy violations collect in `page.faults`. */
export async function newPage(browser, options = {}) {
  const context = await browser.newContext({ locale: "en-GB", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on(
    "console",
    (said) => said.text().includes("Content Security Policy") && page.faults.push(said.text()),
  );
  page.on("dialog", (dialog) => dialog.accept());
  return page;
}

/**
 * Gives the page emulated sensors, which Chromium turns into real `devicemotion` events.
 * Returns `move(motion)`, where `motion` is readings, or a function from seconds to readings.
 */
export async function addSensors(page, { gyroscope = true } = {}) {
  const devTools = await page.context().newCDPSession(page);
  for (const [type, available] of Object.entries({
    accelerometer: true,
    "linear-acceleration": true,
    gyroscope,
  })) {
    await devTools.send("Emulation.setSensorOverrideEnabled", {
      enabled: true,
      type,
      metadata: { available },
    });
  }
  const set = (type, [x, y, z]) =>
    devTools.send("Emulation.setSensorOverrideReadings", { type, reading: { xyz: { x, y, z } } });
  const apply = ({ acc, gyro }) =>
    Promise.all([set("accelerometer", acc), gyroscope && set("gyroscope", gyro)]);
  await set("linear-acceleration", [0, 0, 0]);
  let current;
  return async (motion, everyMs = 40) => {
    current = motion;
    if (typeof motion !== "function") return apply(motion);
    const startMs = performance.now();
    (async () => {
      while (current === motion && !page.isClosed()) {
        await Promise.all([
          apply(motion((performance.now() - startMs) / 1000)).catch(() => {}),
          sleep(everyMs),
        ]);
      }
    })();
  };
}

const MEDIA_TYPES = { ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };

/** Someone else's site: `/` is the given HTML, and each of `folders` is under its prefix. Returns its URL. */
export async function staticSite(html, folders) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const prefix = Object.keys(folders).find((start) => pathname.startsWith(start));
    const file = prefix && join(folders[prefix], pathname.slice(prefix.length));
    const content = pathname === "/" ? html : await readFile(file).catch(() => undefined);
    response.writeHead(content ? 200 : 404, {
      "Content-Type": MEDIA_TYPES[extname(pathname)] ?? "text/html",
      "Cross-Origin-Embedder-Policy": "require-corp",
      "Cross-Origin-Opener-Policy": "same-origin",
    });
    response.end(content);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}/`;
}

/** The example page in web/README.md. */
export async function example() {
  return /```html\n(.*?)```/s.exec(await readFile(join(ROOT, "web/README.md"), "utf8"))[1];
}

/** Where the example finds the library and its dependencies. */
export const INSTALLED = {
  "/node_modules/edge-mtmvis/": join(ROOT, "web"),
  "/node_modules/": join(ROOT, "web/node_modules"),
};

/** A page with the example's import map, and the library's modules as the global `lib`. */
export async function libraryPage(browser, folders, options) {
  const importMap = /<script type="importmap">.*?<\/script>/s.exec(await example())[0];
  const page = await newPage(browser, options);
  await page.goto(await staticSite(`${importMap}<body>`, { ...INSTALLED, ...folders }));
  await page.evaluate(async () => {
    const inner = ["index", "events", "filter", "manifest", "motion", "stage", "windower"];
    const modules = await Promise.all(
      inner.map((name) => import(`/node_modules/edge-mtmvis/src/${name}.js`)),
    );
    globalThis.lib = Object.assign({}, ...modules);
  });
  return page;
}
