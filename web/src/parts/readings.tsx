import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type uPlot from "uplot";

import type { Reading, Telemetry } from "../types";
import { number } from "../words";
import { Empty } from "./basics";
import { Plot, colour } from "./plot";

type Gauge = [key: string, title: string, unit: string, scale: number];

const gauges: Gauge[] = [
  ["load", "Load", "%", 1],
  ["memory_used_mib", "GPU memory", " GiB", 1 / 1024],
  ["power_watts", "Power", " W", 1],
  ["temperature_celsius", "Temperature", " °C", 1],
  ["disk_read_bytes_per_second", "Disk reads", " MiB/s", 2 ** -20],
  ["disk_write_bytes_per_second", "Disk writes", " MiB/s", 2 ** -20],
  ["io_pressure", "Stalled on storage", "%", 1],
  ["cpu_pressure", "Stalled on CPUs", "%", 1],
];

function valueOf(reading: Reading | null, [key, , unit, scale]: Gauge): string {
  const value = reading?.[key];
  return number(typeof value === "number" ? value * scale : null, unit);
}

// "93% · 41 GiB · 612 W · 71 °C"
export function readingInBrief(reading: Reading | null | undefined): string {
  const known = gauges.slice(0, 4).filter(([key]) => typeof reading?.[key] === "number");
  const causes = reading?.throttled;
  const throttled =
    Array.isArray(causes) && causes.length > 0 ? [`throttled: ${causes.join(", ")}`] : [];
  return [...known.map((gauge) => valueOf(reading ?? null, gauge)), ...throttled].join(" · ");
}

function Trace({ telemetry, gauge }: { telemetry: Telemetry; gauge: Gauge }): JSX.Element {
  const [key, title, , scale] = gauge;
  const data = useMemo(() => {
    const values = telemetry.series[key]?.map((value) => (value === null ? null : value * scale));
    return [telemetry.series.t, values] as uPlot.AlignedData;
  }, [telemetry]);
  const series = (): uPlot.Series[] => [
    { stroke: colour("accent"), width: 2, points: { size: 3 } },
  ];
  return (
    <div>
      <h3>
        {title} <b>{valueOf(telemetry.now, gauge)}</b>
      </h3>
      <Plot label={`${title} over time`} height={140} dated data={data} series={series} />
    </div>
  );
}

export function Readings({ telemetry }: { telemetry: Telemetry }): JSX.Element {
  const isKnown = ([key]: Gauge): boolean =>
    telemetry.series[key]?.some((value) => value !== null) ?? false;
  const missing = gauges.filter((gauge) => !isKnown(gauge)).map(([, title]) => title);
  if (missing.length === gauges.length)
    return <Empty>Nothing has been measured of this job.</Empty>;
  return (
    <>
      <div class="traces">
        {gauges.filter(isKnown).map((gauge) => (
          <Trace key={gauge[0]} telemetry={telemetry} gauge={gauge} />
        ))}
      </div>
      {missing.length > 0 && <p class="muted caption">Not measured: {missing.join(", ")}</p>}
    </>
  );
}
