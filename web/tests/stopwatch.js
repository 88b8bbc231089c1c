// For bench/dashboard.py: from asking for a page to the frame after it is drawn. The link to the
// dashboard comes on standard input.

import { readFileSync } from "node:fs";

import { launch } from "./world.js";

const [address, token] = readFileSync(0, "utf8").split("#token=");
const signs = { "": ".tiles", nodes: ".map a", jobs: "tbody tr" };

function stopwatch([secret, sign]) {
  sessionStorage.setItem("allot-token", secret);
  window.drawn = new Promise((resolve) => {
    const look = () =>
      document.querySelector(sign)
        ? requestAnimationFrame(() => resolve(performance.now()))
        : requestAnimationFrame(look);
    look();
  });
}

const browser = await launch();
for (const [view, sign] of Object.entries(signs)) {
  const times = [];
  for (let round = 0; round < 5; ++round) {
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
    await page.addInitScript(stopwatch, [token, sign]);
    await page.goto(`${address}#/${view}`);
    times.push(await page.evaluate(() => window.drawn));
    await page.close();
  }
  console.log(`${view || "overview"}: ${(times.sort((a, b) => a - b)[2] / 1000).toFixed(2)} s`);
}
await browser.close();
