import assert from "node:assert/strict";
import { after, test } from "node:test";

import { hostile, inspect, launch, newWorld, open, visit } from "./world.js";

const browser = await launch();
after(() => browser.close());

const views = ["", "nodes", "queues", "jobs", "capacity", "findings"];
const teams = {
  defaults: { queue: "vision", stop_grace: "1s" },
  prices: { H100: 2.5 },
  queues: [
    { name: "vision", quota: 4 },
    { name: "speech", quota: 2, limit: 6 },
  ],
};

async function dashboard(t, config = {}) {
  const world = await newWorld(t).serve(config);
  const page = await open(t, browser, world.allot("dashboard"));
  await page.getByRole("button", { name: "Submit a job" }).waitFor();
  return { world, page };
}

test("every view of an empty server says so", async (t) => {
  const { page } = await dashboard(t);
  assert.doesNotMatch(page.url(), /token/);
  for (const view of views) {
    await visit(page, view);
    await inspect(page, `empty-${view}`);
  }
  await page.getByText("Nothing needs attention.").waitFor();
});

test("every view of a busy server shows users' text as text", async (t) => {
  const { world, page } = await dashboard(t, teams);
  const script = `printf '%s\\n\\033[31m10%%\\r100%%\\033[0m\\n' "$0"; exec sleep 600`;
  const submit = (name, ...flags) =>
    world.allot("submit", "--name", name, ...flags, "--", "sh", "-c", script, name);
  submit(hostile, "--gpus", "2", "--prepare", "sleep 0.2");
  submit("notebook", "--gpus", "0.25");
  submit("whisper", "--gpus", "0.5", "--queue", "speech");
  submit("loading", "--ready", "false");
  submit("pretrain", "--gpus", "4", "--queue", "speech", "--preemptible");
  submit("large", "--gpus", "4");
  world.allot("drain", "7", "--reason", hostile);
  world.allot("reserve", "--gpus", "1", "--from", "1h", "--until", "2h", "--queue", "speech");
  await page.locator(".reason", { hasText: /GPU/ }).first().waitFor();
  for (const view of [...views, "jobs/6", "jobs/1"]) {
    await visit(page, view);
    await inspect(page, `busy-${view}`);
  }
  await page.getByRole("heading", { name: hostile }).waitFor();
  assert.equal(await page.locator("pre").textContent(), `${hostile}\n100%\n`);
  await page.getByRole("cell", { name: "the configuration's defaults" }).first().waitFor();
  await visit(page, "nodes");
  await page.getByText(`Out of service: ${hostile}`).waitFor();
});

test("findings and a job's readings are shown, and what is missing is named", async (t) => {
  const world = await newWorld(t).serveStandIn();
  world.allot("submit", "--name", hostile, "--", "sleep", "600");
  world.allot("fail", "1", "--reason", hostile);
  const page = await open(t, browser, world.allot("dashboard"));
  await visit(page, "findings");
  await page.locator(".finding").nth(1).waitFor();
  await page.locator(".finding").getByRole("link", { name: hostile }).waitFor();
  await inspect(page, "measured-findings");
  await visit(page, "jobs/1");
  await page.getByRole("heading", { name: "Power 300 W" }).waitFor();
  await page.getByText(/^Not measured: .*Temperature/).waitFor();
  await inspect(page, "measured-job");
  await visit(page, "nodes");
  await page.getByText(/300 W · throttled/).waitFor();
  await inspect(page, "measured-nodes");
});

test("a job is submitted, followed and cancelled by keyboard alone", async (t) => {
  const { world, page } = await dashboard(t);
  const press = async (name) => {
    for (let tabs = 0; (await page.evaluate(() => document.activeElement.textContent)) !== name;) {
      assert.ok(++tabs < 40, `Tab does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await press("Submit a job");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.type("echo hello; exec sleep 600");
  await press("Would it start?");
  await page.getByText(/^Starts/).waitFor();
  await inspect(page, "submit");
  await press("Submit");
  await page.locator("pre", { hasText: "hello" }).waitFor();
  await press("Cancel job");
  await page.getByRole("dialog").waitFor();
  await press("Cancel the job");
  await page.locator(".state", { hasText: "cancelled" }).waitFor();
  assert.equal(world.listed("show", "1").state, "cancelled");
  await press("Jobs");
  await page.getByText("There are no such jobs.").waitFor();
  await press("Lately ended");
  await page.getByRole("link", { name: "echo" }).waitFor();
});

test("a refused job keeps what was typed, and says why", async (t) => {
  const { page } = await dashboard(t);
  await page.getByRole("button", { name: "Submit a job" }).click();
  await page.getByLabel("Command").fill("true");
  await page.getByLabel("GPUs", { exact: true }).fill("9");
  await page.getByRole("button", { name: "Submit", exact: true }).click();
  await page.getByText(/can never run/).waitFor();
  assert.equal(await page.getByLabel("Command").inputValue(), "true");
});

test("an administrator drains a GPU and resumes it", async (t) => {
  const { world, page } = await dashboard(t);
  await visit(page, "nodes");
  const gpu = page.locator(".gpu", { hasText: "GPU 2" });
  for (const [action, state, sign] of [
    ["Drain", "drained", "attached"],
    ["Resume", "free", "detached"],
  ]) {
    await gpu.getByRole("button", { name: action }).click();
    await page.getByRole("dialog").getByRole("button", { name: action }).click();
    await gpu.getByText("Out of service").waitFor({ state: sign });
    assert.equal(world.listed("gpus")[2].state, state);
  }
});

test("without a good token it shows nothing, and asks for one", async (t) => {
  const { world, page } = await dashboard(t);
  world.allot("token", "revoke", "1");
  await page.getByText(/^The token/).waitFor();
  await inspect(page, "sign-in");
  await page.getByLabel("Token").fill(world.allot("token", "create"));
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Overview" }).waitFor();
});

test("it says when the server has gone, and keeps what it had", async (t) => {
  const { world, page } = await dashboard(t);
  await world.stop();
  await page.getByRole("alert").getByText("does not answer").waitFor();
  await page.getByText("0 of 8 GPUs").waitFor();
});
