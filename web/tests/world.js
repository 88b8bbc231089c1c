// Real servers with pretend GPUs, and a real Chromium to look at them.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import axe from "axe-core";
import { chromium } from "playwright-core";

const program = resolve(process.env.ALLOT_BUILD ?? "../build", "allot");

export const hostile = `<img src=x onerror="window.pwned=1"></script><b>bold</b>`;

export function launch() {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath });
}

// A folder of its own, in which allot can reach no other server.
class World {
  folder = mkdtempSync(join(tmpdir(), "allot-web-"));
  options = {
    cwd: this.folder,
    env: { PATH: process.env.PATH, HOME: this.folder, ALLOT_SOCKET: join(this.folder, "socket") },
  };

  allot(...words) {
    const options = { ...this.options, stdio: "pipe", encoding: "utf8", maxBuffer: Infinity };
    return execFileSync(program, words, options).trim();
  }

  listed(...words) {
    return JSON.parse(this.allot(...words, "--json"));
  }

  write(name, value) {
    writeFileSync(join(this.folder, name), JSON.stringify(value));
    return name;
  }

  // On the stand-in for NVML, with one GPU that is too hot and one that tells nothing.
  serveStandIn() {
    const gpu = (index) =>
      `gpu GPU-00000000-0000-4000-8000-00000000000${index} 81559 off NVIDIA H100 80GB HBM3`;
    const machine = join(this.folder, "machine");
    writeFileSync(machine, `driver 590.48.01\n${gpu(0)}\nwatts 300\nclocks 0x40\n${gpu(1)}\n`);
    mkdirSync(`${machine}.d`);
    this.options.env.NVML_STAND_IN = machine;
    this.options.env.LD_LIBRARY_PATH = join(program, "..", "stand-in");
    const gpus = { poll: "0.05s", lock_folder: this.folder, caps: [] };
    return this.serve({ gpus, telemetry: { interval: "0.1s" }, findings: { window: "0.5s" } }, []);
  }

  async serve(config, hardware = ["--pretend", "8xH100"]) {
    const words = ["serve", ...hardware, "--config", this.write("config.json", config)];
    this.server = spawn(program, words, this.options);
    let said = "";
    for await (const text of this.server.stderr.iterator({ destroyOnReturn: false })) {
      if ((said += text).includes("serving")) return this;
    }
    throw new Error(said);
  }

  async stop() {
    this.server.kill();
    await once(this.server, "exit");
    this.server = undefined;
  }

  // The address of a replay's page.
  replay(scenario, ...flags) {
    this.allot("sim", this.write("scenario.json", scenario), "--html", "page.html", ...flags);
    return pathToFileURL(join(this.folder, "page.html")).href;
  }

  async close() {
    if (this.server) {
      const live = this.listed("ps").map((job) => `${job.id}`);
      if (live.length > 0) this.allot("cancel", ...live);
      const deadline = Date.now() + 60_000;
      while (this.listed("ps").length > 0 && Date.now() < deadline);
      const left = this.listed("ps");
      await this.stop();
      assert.deepEqual(left, [], "jobs outlived their cancelling");
    }
    rmSync(this.folder, { recursive: true });
  }
}

export function newWorld(test) {
  const world = new World();
  test.after(() => world.close());
  return world;
}

// A script's error, or a request to anywhere else, fails the test.
export async function open(test, browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => line.text().includes("Content Security") && faults.push(line.text()),
  );
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

export async function visit(page, route) {
  await page.evaluate((hash) => (location.hash = hash), `#/${route}`);
  await page.locator(`.links [aria-current][href="#/${route.split("/")[0]}"]`).waitFor();
  await page.waitForFunction(() => !document.body.textContent.includes("Loading…"));
}

// Checks a view in both themes and at two widths. ALLOT_SCREENSHOTS names a folder for pictures.
export async function inspect(page, name) {
  const folder = process.env.ALLOT_SCREENSHOTS;
  for (const [colorScheme, width] of [
    ["dark", 380],
    ["light", 380],
    ["dark", 1360],
    ["light", 1360],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 860 });
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert.equal(overflow, 0, `${name} is wider than ${width} pixels`);
    if (folder) {
      mkdirSync(folder, { recursive: true });
      const path = join(folder, `${name.replaceAll("/", "-")}-${colorScheme}-${width}.png`);
      await page.screenshot({ path, fullPage: true });
    }
    if ((colorScheme === "dark") === (width === 380)) await audit(page, name);
  }
  assert.equal(await page.evaluate(() => window.pwned ?? document.images.length), 0);
}

async function audit(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    window.axe.run({ exclude: [".dense"] }, { runOnly: ["wcag2a", "wcag2aa"] }),
  );
  const found = violations.map((each) => `${each.id}: ${each.nodes[0].html}`);
  assert.deepEqual(found, [], name);
}

// 1,000 nodes, and 10,000 jobs that all wait or run at once.
export function largeScenario() {
  const sizes = [1, 1, 2, 4, 8, 0.5, 0.25, 1];
  return {
    nodes: [..."abcdefghij"].map((rack, index) => ({
      name: rack,
      count: 100,
      gpus: 8,
      model: index < 7 ? "H100" : "A100",
      memory: "1T",
      labels: { rack },
    })),
    jobs: Array.from({ length: 10000 }, (_, index) => ({
      name: `job-${index}`,
      user: `team-${index % 7}`,
      gpus: sizes[index % sizes.length],
      memory: `${96 + 32 * (index % 5)}G`,
      startup: 60 * (index % 3),
      duration: 1800 * (1 + (index % 11)),
    })),
    events: [{ at: 0, drain: "c-7" }],
    until: "1h",
  };
}
