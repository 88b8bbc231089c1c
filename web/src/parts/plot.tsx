import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { duration, number } from "../words";

// A canvas cannot read the style sheet's variables, so an element reads them for it.
export function colour(name: string): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

const durationSteps = [1, 5, 15, 60, 300, 900, 1800, 3600, 7200, 21600, 43200].concat(
  [1, 2, 5, 10, 30, 100, 365, 3650].map((days) => days * 86400),
);

function clockTimes(_: uPlot, ticks: number[], __: number, ___: number, step: number): string[] {
  const time: Intl.DateTimeFormatOptions = {
    timeStyle: step < 60 ? "medium" : "short",
    hourCycle: "h23",
  };
  const format = new Intl.DateTimeFormat(
    undefined,
    step < 86400 ? time : { month: "short", day: "numeric" },
  );
  return ticks.map((tick) => (Number.isInteger(tick) ? format.format(tick * 1000) : ""));
}

function axes(dated: boolean): uPlot.Axis[] {
  const common = {
    stroke: colour("muted"),
    font: "12px system-ui, sans-serif",
    ticks: { show: false },
    grid: { stroke: colour("line"), width: 1 },
  };
  const elapsed: uPlot.Axis = { incrs: durationSteps, values: (_, ticks) => ticks.map(duration) };
  return [
    {
      ...common,
      grid: { show: false },
      space: 80,
      size: 28,
      ...(dated ? { values: clockTimes } : elapsed),
    },
    { ...common, size: 52, values: (_, ticks) => ticks.map((tick) => number(tick)) },
  ];
}

function useThemeVersion(): number {
  const [version, setVersion] = useState(0);
  useEffect(() => {
    const listeners = new AbortController();
    const bump = (): void => setVersion((last) => last + 1);
    addEventListener("theme", bump, listeners);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", bump, listeners);
    return () => listeners.abort();
  }, []);
  return version;
}

interface PlotProps {
  label: string;
  height: number;
  // Whether its times are seconds since 1970, and not since a replay began.
  dated: boolean;
  data: uPlot.AlignedData;
  series: () => uPlot.Series[];
  onPoint?: (index: number | null) => void;
}

export function Plot({ label, height, dated, data, series, onPoint }: PlotProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const theme = useThemeVersion();
  useEffect(() => {
    const element = frame.current as HTMLDivElement;
    const options: uPlot.Options = {
      width: element.clientWidth,
      height,
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: { x: { time: dated }, y: { range: (_, __, most) => [0, most || 1] } },
      axes: axes(dated),
      series: [{}, ...series()],
      hooks: { setCursor: [(self) => onPoint?.(self.cursor.idx ?? null)] },
    };
    const made = (plot.current = new uPlot(options, data, element));
    const watcher = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    watcher.observe(element);
    return () => {
      watcher.disconnect();
      made.destroy();
    };
  }, [theme, dated]);
  useEffect(() => plot.current?.setData(data), [data]);
  return <div class="plot" ref={frame} role="img" aria-label={label} style={{ height }} />;
}
