/** One wearer's story, from the sensor event to the screen, against `edge-mtmvis live`. */

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { addSensors, cli, launch, newPage, PHONE, ROOT, scratchFolder, start } from "./harness.js";

const STANDING = { acc: [0.6, -9.7, 0.9], gyro: [0, 0, 0] };
const SITTING = { acc: [3.9, -1.4, -8.9], gyro: [0, 0, 0] };
/** Slow and wide, so that it is the same motion however late a busy machine delivers the readings. */
const rowing = (t) => ({
  acc: [7 + 5 * Math.sin(3.5 * t), 2 * Math.cos(3.5 * t), 6.5 + Math.sin(7 * t)],
  gyro: [0.4 * Math.sin(7 * t), 1.5 * Math.cos(3.5 * t), 0.3 * Math.sin(3.5 * t)],
});
const NAME = "<b>rowing</b>";

const folder = scratchFolder();
const requests = [];
let browser;
let server;
let link;
let page;
let move;

function startServer(port) {
  server = start(folder, "live", "--host", "127.0.0.1", "--port", port);
  return server.line(/http:\S+#token=\S+/);
}

const shows = (on, id, text) => on.locator(`#${id}`).getByText(text, { exact: true }).waitFor();
const tap = (name, on = page) => on.getByRole("button", { name, exact: true }).click();
const picture = (name, on = page, fullPage = false) =>
  on.screenshot({ path: join(ROOT, "web/build/pictures", `${name}.png`), fullPage });

/** Each step builds on the last, so the first to fail shows its screen, and the rest are left out. */
let broken = false;
function step(name, body) {
  test(name, async (t) => {
    if (broken) return t.skip("An earlier step failed.");
    try {
      await body(t);
    } catch (error) {
      broken = true;
      for (const context of browser.contexts()) {
        for (const open of context.pages()) t.diagnostic(`${await open.innerText("body")} ${open.faults}`);
      }
      throw error;
    }
  });
}

async function startRecording(name) {
  await tap("Teach");
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Length").selectOption("15");
  await picture("teach");
  await tap("Record");
  await page.locator("#pocket").waitFor();
}

async function finishRecording() {
  await shows(page, "pocket", "Done");
  const { x, y, width, height } = await page.getByRole("slider").boundingBox();
  await page.mouse.move(x + 30, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width, y + height / 2, { steps: 10 });
  await page.mouse.up();
  await page.locator("#pocket").waitFor({ state: "hidden" });
}

before(async () => {
  [browser, link] = await Promise.all([launch(), startServer("0")]);
  page = await newPage(browser, PHONE);
  page.on("request", (request) => requests.push(request));
  move = await addSensors(page);
  await move(STANDING);
});
after(() => Promise.all([browser.close(), server.stop()]));

step("the link pairs, leaves the address bar, and downloads under 4 MB", async (t) => {
  await page.goto(link);
  await shows(page, "activities", "walking");
  assert.equal(page.url(), `${new URL(link).origin}/`);
  const sizes = await Promise.all(requests.map((request) => request.sizes()));
  const bytes = sizes.reduce((sum, size) => sum + size.responseBodySize + size.responseHeadersSize, 0);
  t.diagnostic(`first visit: ${bytes} bytes`);
  assert.ok(bytes > 2e6 && bytes < 4e6);
  assert.match(server.all(), /█/);
  await picture("ready");
});

step("it recognises standing and then sitting", async () => {
  await tap("Start");
  await shows(page, "activity", "standing");
  await move(SITTING);
  await shows(page, "activity", "sitting");
  await shows(page, "totals", "standing");
});

step("it learns a new activity, whose name stays text", async () => {
  await move(rowing);
  await startRecording(NAME);
  await shows(page, "pocket", "Recording");
  await picture("recording");
  const { width } = await page.getByRole("slider").boundingBox();
  await page.getByRole("slider").tap({ position: { x: width - 30, y: 20 } });
  assert.ok(await page.locator("#pocket").isVisible(), "a pocket's tap unlocked the screen");
  await finishRecording();
  await tap("Upload");
  await shows(page, "outcome", `Learned ${NAME}`);
  await shows(page, "activity", NAME);
  assert.equal(await page.locator("b").count(), 0);
  await picture("learned");
});

step("the recording is saved as a table that Python reads", async () => {
  const [download] = await Promise.all([page.waitForEvent("download"), tap("Save CSV")]);
  await download.saveAs(join(folder, "saved.csv"));
  assert.match(cli(folder, "inspect", "saved.csv"), /phone\/gyro.*<b>rowing<\/b>/s);
});

step("a reload keeps the pairing, the model, the recording and the timeline", async () => {
  await page.reload();
  await shows(page, "activity", NAME);
  await shows(page, "totals", "standing");
  await shows(page, "recording", /rowing.*1\d s/);
});

step("with the server away, recognition goes on and an upload waits", async () => {
  await startRecording("sitting");
  await server.stop();
  await finishRecording();
  await tap("Upload");
  await shows(page, "outcome", "1 upload is waiting");
  await shows(page, "server", "Server away");
  await move(STANDING);
  await shows(page, "activity", "standing");
  await picture("away");
});

step("once the server is back, that mislabelled upload is refused, forced and undone", async () => {
  await startServer(new URL(link).port);
  await shows(page, "outcome", "Not learned");
  await shows(page, "outcome-detail", /rowing/);
  await picture("refused");
  await tap("Learn it anyway");
  await shows(page, "outcome", "Learned");
  await tap("Undo");
  await shows(page, "outcome", "Undone");
  await move(rowing);
  await shows(page, "activity", NAME);
  await move(STANDING);
});

step("a hidden page ends a recording, and recognition comes back with the page", async () => {
  const setHidden = (hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  await startRecording("standing");
  await page.evaluate(setHidden, true);
  await shows(page, "problem", /not kept/);
  await shows(page, "activity", "Listening…");
  await page.evaluate(setHidden, false);
  await page.keyboard.press("Escape");
  await shows(page, "activity", "standing");
  await tap("Pause");
});

step("a computer shows the code, replays a recording, and explains another file", async () => {
  const computer = await newPage(browser, { viewport: { width: 900, height: 900 } });
  await computer.goto(link);
  await computer.getByRole("img", { name: "QR code" }).waitFor();
  await shows(computer, "activities", NAME);
  await picture("computer", computer);
  writeFileSync(join(folder, "other.csv"), "a,b\n1,2\n");
  await computer.getByLabel("CSV file").setInputFiles(join(folder, "other.csv"));
  await shows(computer, "problem", /long table/);
  await computer.getByLabel("Speed").selectOption("20");
  await computer.getByLabel("CSV file").setInputFiles(join(folder, "saved.csv"));
  await shows(computer, "totals", NAME);
  assert.deepEqual(computer.faults, []);
  await computer.close();
});

step("a refused permission is explained, and a missing gyroscope is done without", async () => {
  const plain = await newPage(browser, { ...PHONE, colorScheme: "dark" });
  await (await addSensors(plain, { gyroscope: false }))(SITTING);
  await plain.goto(link);
  await plain.evaluate(() => {
    const answers = ["denied", "granted"]; // As Safari asks.
    DeviceMotionEvent.requestPermission = async () => answers.shift();
  });
  await tap("Start", plain);
  await shows(plain, "activity", "Motion is blocked");
  await picture("blocked", plain);
  await tap("Start", plain);
  await shows(plain, "activity", "sitting");
  await shows(plain, "missing", /No gyroscope/);
  await picture("no-gyroscope", plain);
  await plain.close();
});

step("the Glass view works by keys and swipes", async () => {
  const glass = await newPage(browser, { viewport: { width: 640, height: 360 }, hasTouch: true });
  const swipe = async (right, down) => {
    await glass.mouse.move(320, 150);
    await glass.mouse.down();
    await glass.mouse.move(320 + right, 150 + down);
    await glass.mouse.up();
  };
  await (await addSensors(glass))(STANDING);
  await glass.goto(link.replace("#", "?glass#"));
  await shows(glass, "card-server", "Connected");
  await glass.keyboard.press("Enter");
  await shows(glass, "card-title", "standing");
  await picture("glass", glass);
  await swipe(-150, 0);
  await shows(glass, "card-title", "Teach");
  await swipe(0, 0);
  await shows(glass, "card-title", "activity 1");
  await glass.keyboard.press("Enter");
  await shows(glass, "card-detail", /^activity 1/);
  await swipe(0, 150);
  await shows(glass, "card-detail", /not kept/);
  await glass.keyboard.press("ArrowRight");
  await glass.keyboard.press("ArrowRight");
  await shows(glass, "card-detail", /standing \d+ s/);
  assert.deepEqual(glass.faults, []);
  await glass.close();
});

step("an activity is forgotten", async () => {
  await tap(`Forget ${NAME}`);
  await shows(page, "outcome", "Forgotten");
  assert.doesNotMatch(await page.locator("#activities").innerText(), /rowing/);
  await picture("whole", page, true);
});

step("deleting leaves nothing in the browser or on the server", async () => {
  await tap("Delete my data");
  await shows(page, "notice", /deleted from the server and from this browser/);
  await page.reload();
  await shows(page, "notice", "Not paired");
  await picture("not-paired");
  const left = await page.evaluate(async () => {
    const { createStore, keys } = await import("idb-keyval");
    const stores = (await indexedDB.databases()).map(({ name }) => keys(createStore(name, "values")));
    return [...(await Promise.all(stores)).flat(), ...Object.keys(localStorage)];
  });
  assert.deepEqual(left, []);
  const devices = cli(
    folder,
    "devices",
    "list",
    "--database",
    "sqlite:///edge-mtmvis-live-phone.db",
    "--json",
  );
  assert.deepEqual(JSON.parse(devices), []);
});

step("all along, nothing but stages went out, to one server, with the token in no URL", () => {
  const { origin, hash } = new URL(link);
  const secret = hash.split(".")[1];
  for (const request of requests) {
    const sent = request.url().replace(/#.*/, "");
    assert.ok(sent.startsWith(origin) && !sent.includes(secret), sent);
    assert.ok(!request.headers().referer, sent);
    if (request.postDataBuffer()) assert.equal(request.postDataBuffer().subarray(0, 4).toString(), "MTMS");
  }
  assert.ok(requests.some((request) => request.postDataBuffer()));
  assert.deepEqual(page.faults, []);
});
