import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

import { usePoll } from "../hooks";
import { Card, Choice, Empty, Labelled, Pending, Remarks, Table } from "../parts/basics";
import { CapacityChart } from "../parts/capacity-chart";
import type { Source } from "../source";
import type { CapacityReport, GpuClass, UsageReport } from "../types";
import { amountOf, classNames, classes, number, percent } from "../words";

const ranges: [string, string][] = [
  ["1h", "Hour"],
  ["24h", "Day"],
  ["7d", "Week"],
  ["30d", "Month"],
  ["365d", "Year"],
];

function meaningOf(report: CapacityReport, name: GpuClass): string {
  const byCause =
    { stranded: report.gpu_seconds.stranded, unavailable: report.unavailable }[name as string] ??
    {};
  const causes = Object.entries(byCause)
    .filter(([, seconds]) => seconds > 0)
    .map(([cause, seconds]) => `${cause} ${number(seconds / 3600)}`);
  return classes[name] + (causes.length > 0 ? `: ${causes.join(", ")}` : "");
}

function Classes({ report }: { report: CapacityReport }): JSX.Element {
  const rows = classNames.map((name): ComponentChildren[] => [
    <Labelled of={name}>{name}</Labelled>,
    number(amountOf(report.gpu_seconds, name) / 3600),
    percent(amountOf(report.gpu_seconds, name), report.capacity_gpu_seconds),
    <span class="muted">{meaningOf(report, name)}</span>,
  ]);
  return (
    <Table
      label="GPU-hours by class"
      headings={["Class", ">GPU-hours", ">Part", "~Meaning"]}
      rows={rows}
    />
  );
}

function Usage({ report }: { report: UsageReport }): JSX.Element {
  if (report.rows.length === 0) return <Empty>No job has had a GPU in this time.</Empty>;
  const rows = report.rows.map((row) => [
    <span class="name">{row.queue}</span>,
    number(row.gpu_hours),
    number(row.idle_gpu_hours),
    number(row.load, "%"),
    number(row.energy_kwh),
    number(row.cost),
  ]);
  return (
    <Table
      label="Use by queue"
      headings={["Queue", ">GPU-hours", "~>Idle", "~>Load", "~>kWh", ">Cost"]}
      rows={rows}
    />
  );
}

export function CapacityView({ source }: { source: Source }): JSX.Element {
  const [range, setRange] = useState("24h");
  const capacity = usePoll(range, 10, () => source.capacity(range));
  const usage = usePoll(range, 30, () => source.usage(range));
  const { shortages, oversubscribed, headroom } = source.overview.now;
  const remarks = {
    "What is short": shortages,
    Oversubscribed: oversubscribed,
    Headroom: headroom,
  };
  return (
    <>
      <Card
        title="Where the GPUs went"
        aside={
          !source.film && (
            <Choice label="Span of time" options={ranges} value={range} onChange={setRange} />
          )
        }
      >
        {capacity.data ? <CapacityChart report={capacity.data} /> : <Pending polled={capacity} />}
        {capacity.data && <Classes report={capacity.data} />}
      </Card>
      {Object.entries(remarks).map(
        ([title, list]) =>
          list.length > 0 && (
            <Card key={title} title={title}>
              <Remarks remarks={list} />
            </Card>
          ),
      )}
      <Card title="Use by queue">
        {usage.data ? <Usage report={usage.data} /> : <Pending polled={usage} />}
      </Card>
    </>
  );
}
