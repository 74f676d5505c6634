import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { launch, newPage, PHONE, ROOT, scratchFolder, start } from "./harness.js";

test("profile times each bundle in the browser that opens its link", async (t) => {
  const folder = scratchFolder();
  const bundles = ["bundle", "routines/bundle"].map((name) => join(ROOT, "export/vectors", name));
  const options = "--target browser://127.0.0.1 --runs 100 --paced-windows 1 --report report.html --json";
  const command = start(folder, "profile", ...bundles, ...options.split(" "));
  const browser = await launch();
  t.after(() => Promise.all([browser.close(), command.stop()]));
  const link = await command.line(/https:\S+#token=\S+/);
  const page = await newPage(browser, { ...PHONE, ignoreHTTPSErrors: true });

  await page.goto(link.replace(/token=.*/, "token=an-old-one"));
  await page.getByText("This code belongs to another run").waitFor();
  await page.goto(link);
  await page.getByRole("heading", { name: "Done" }).waitFor();

  assert.equal(await command.ended, 0, command.all());
  const { target, hardware, results } = JSON.parse(command.printed.stdout.join("\n"));
  assert.equal(target, "browser");
  assert.match(hardware, /cores, Mozilla.*Chrome/);
  assert.deepEqual(
    results.map(({ bundle }) => bundle),
    bundles,
  );
  for (const result of results) {
    assert.match(result.engine_version, /^LiteRT\.js \d/);
    assert.ok(result.engine_alone.p50_us > 0 && result.paced.p50_us > 0 && result.memory_mb > 1);
  }
  assert.ok(existsSync(join(folder, "report.html")));
  assert.doesNotMatch(command.all(), /Traceback/);
  assert.deepEqual(page.faults, []);
});
