import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/gpus.css";

import { render } from "preact";

import { takeTokenFromLink } from "./api";
import { Live } from "./live";
import { Replays } from "./replays";
import type { Film } from "./types";

// `allot sim --html` puts its replays in the page.
const replays = document.getElementById("replays")?.textContent;
const root = document.body.appendChild(document.createElement("div"));
if (replays) {
  render(<Replays films={JSON.parse(replays) as Film[]} />, root);
} else {
  takeTokenFromLink();
  // A new link in the same tab changes only what follows the "#".
  addEventListener("hashchange", takeTokenFromLink);
  render(<Live />, root);
}
