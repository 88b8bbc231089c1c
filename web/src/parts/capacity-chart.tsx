import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import uPlot from "uplot";

import type { CapacityReport, GpuClass } from "../types";
import { classNames, dateTime, duration, sum } from "../words";
import { Empty, Legend, flatten } from "./basics";
import { Plot, colour } from "./plot";

// The same marks as in the style sheet, on a tile of 8 by 8.
const rising = "M-2 2 2-2M0 8 8 0M6 10 10 6";
const falling = "M-2 6 2 10M0 0 8 8M6-2 10 2";
const marks: Record<GpuClass, string> = {
  busy: "",
  starting: "M4 0V8",
  idle: "M3 4H5",
  held: "M0 4H8",
  stranded: rising,
  free: "",
  unavailable: rising + falling,
};

function fillOf(name: GpuClass): CanvasPattern | string {
  const tile = document.createElement("canvas");
  tile.width = tile.height = Math.round(8 * devicePixelRatio);
  const pen = tile.getContext("2d") as CanvasRenderingContext2D;
  pen.scale(tile.width / 8, tile.width / 8);
  pen.fillStyle = colour(name);
  pen.fillRect(0, 0, 8, 8);
  pen.strokeStyle = colour("mark");
  pen.lineWidth = name === "unavailable" ? 1 : 2;
  pen.stroke(new Path2D(marks[name]));
  return pen.createPattern(tile, "repeat") ?? colour(name);
}

// The tallest stack is drawn first, and each lower one over it.
function stackedSeries(): uPlot.Series[] {
  return classNames.toReversed().map((name) => ({
    fill: fillOf(name),
    width: 0,
    points: { show: false },
    paths: uPlot.paths.stepped?.({ align: 1 }),
  }));
}

function stack(report: CapacityReport) {
  const means = report.rows.map((row) => flatten(row.gpu_seconds, 1 / row.seconds));
  const times = report.rows.map((row) => (row.time ? Date.parse(row.time) / 1000 : row.t));
  // The last step needs an end.
  times.push((times.at(-1) ?? 0) + (report.rows.at(-1)?.seconds ?? 0));
  means.push(...means.slice(-1));
  const heights = classNames.map((_, top) =>
    means.map((mean) => sum(classNames.slice(0, top + 1).map((name) => mean[name]))),
  );
  return { times, means, data: [times, ...heights.toReversed()] as uPlot.AlignedData };
}

export function CapacityChart({ report }: { report: CapacityReport }): JSX.Element {
  const [point, setPoint] = useState<number | null>(null);
  const { times, means, data } = useMemo(() => stack(report), [report]);
  if (report.capacity_gpu_seconds === 0) return <Empty>No GPU time has been counted yet.</Empty>;
  const dated = report.rows[0]?.time !== null;
  const time = point === null ? undefined : times[point];
  const overall = flatten(report.gpu_seconds, 1 / sum(report.rows.map((row) => row.seconds)));
  return (
    <>
      <Plot
        label="GPUs over time, stacked by class"
        height={240}
        dated={dated}
        data={data}
        series={stackedSeries}
        onPoint={setPoint}
      />
      <p class="muted caption">
        {time === undefined
          ? "Mean GPUs"
          : `GPUs at ${dated ? dateTime(time * 1000) : duration(time)}`}
      </p>
      <Legend amounts={means[point ?? -1] ?? overall} />
    </>
  );
}
