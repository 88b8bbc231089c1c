import assert from "node:assert/strict";
import { after, test } from "node:test";

import { hostile, inspect, largeScenario, launch, newWorld, open, visit } from "./world.js";

const browser = await launch();
after(() => browser.close());

const views = ["", "nodes", "queues", "jobs", "capacity"];
const scenario = {
  nodes: [
    { name: "n", count: 5, gpus: 2, model: "H100", mig: true, memory: "256G" },
    { name: hostile, gpus: 1, model: hostile },
  ],
  defaults: { models: "H100" },
  jobs: [
    { name: hostile, user: hostile, gpus: 2, replicas: 4, startup: "10m", duration: "2h" },
    { name: "slice", user: "ada", mig: "2g", memory: "200G", duration: "3h" },
    { name: "hungry", user: "bob", memory: "128G", submit: "30m", duration: "1h" },
  ],
};

test("a replay's page needs no network, and shows users' text as text", async (t) => {
  const page = await open(t, browser, newWorld(t).replay(scenario), { offline: true });
  await page.getByText("72 GiB of memory more on n-4 would free 1 GPU.").waitFor();
  for (const view of [...views, "jobs/0", `nodes/${encodeURIComponent(hostile)}`, "nodes/n-4"]) {
    await visit(page, view);
    await inspect(page, `replay-${view.slice(0, 9)}`);
  }
  await page.getByText("2g.20gb").waitFor();
  await page.getByRole("slider").press("End");
  await page.getByText("2g.20gb").waitFor({ state: "detached" });
});

test("each class has a mark of its own, whatever its colour", async (t) => {
  const page = await open(t, browser, newWorld(t).replay(scenario));
  const marks = await page
    .locator(".legend")
    .first()
    .locator(".swatch")
    .evaluateAll((all) =>
      all.map(getComputedStyle).map((style) => style.backgroundImage + style.boxShadow),
    );
  assert.equal(new Set(marks).size, 7);
});

test("two configurations stand side by side", async (t) => {
  const world = newWorld(t);
  const roomy = { ...scenario, nodes: [{ ...scenario.nodes[0], memory: "512G" }] };
  const url = world.replay(scenario, "--versus", world.write("roomy.json", roomy));
  const page = await open(t, browser, url);
  const waits = page.getByRole("link", { name: "Waiting jobs" }).locator("b");
  assert.deepEqual(await waits.allTextContents(), ["1", "0"]);
  await inspect(page, "versus");
});

test("so do two policies, of a replay with no job", async (t) => {
  const url = newWorld(t).replay({ nodes: scenario.nodes }, "--versus", "best-fit");
  const page = await open(t, browser, url);
  for (const view of views) await visit(page, view);
  await page.getByRole("heading", { name: "policy best-fit" }).waitFor();
});

test("1,000 nodes are one stop for Tab, and 10,000 jobs can be searched", async (t) => {
  const page = await open(t, browser, newWorld(t).replay(largeScenario()));
  for (const view of views) {
    await visit(page, view);
    await inspect(page, `large-${view}`);
  }
  await visit(page, "nodes");
  assert.equal(await page.locator(".map a").count(), 1000);
  const tops = await page
    .locator(".map a:first-child i")
    .evaluateAll((cells) => cells.map((cell) => cell.offsetTop));
  assert.deepEqual(tops.slice(0, 8), Array(8).fill(tops[0]));
  await page.getByRole("searchbox").focus();
  for (const key of ["Tab", "Tab", "ArrowRight", "ArrowRight", "Enter"])
    await page.keyboard.press(key);
  await page.getByRole("heading", { name: "b-2" }).waitFor();
  await visit(page, "jobs");
  await page.getByText("1–25 of 10,000").waitFor();
  await page.getByRole("searchbox").fill("job-9999");
  await page.getByRole("link", { name: "job-9999" }).waitFor();
});
