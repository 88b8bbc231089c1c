import type { JSX } from "preact";

import { Card, Table } from "../parts/basics";
import type { Film } from "../types";
import { amountOf, duration, number, percent } from "../words";

function partOf({ capacity }: Film, name: "busy" | "stranded"): string {
  return percent(amountOf(capacity.gpu_seconds, name), capacity.capacity_gpu_seconds);
}

const measures: Record<string, (film: Film) => string> = {
  Replayed: ({ summary }) => duration(summary.until),
  "Jobs done": ({ summary: { jobs } }) => `${number(jobs.succeeded)} of ${number(jobs.total)}`,
  Busy: (film) => partOf(film, "busy"),
  Stranded: (film) => partOf(film, "stranded"),
  "Mean wait": ({ summary }) => duration(summary.wait_seconds?.mean),
  "99th percentile": ({ summary }) => duration(summary.wait_seconds?.p99),
  Evictions: ({ summary }) => number(summary.evictions.total),
  "Deadlines met": ({ summary: { deadlines } }) => percent(deadlines.on_time, deadlines.total),
};

export function titleOf(film: Film): string {
  return `${film.file} · policy ${film.summary.policy}`;
}

export function Outcome({ films }: { films: Film[] }): JSX.Element {
  const rows = films.map((film) => [
    <b>{titleOf(film)}</b>,
    ...Object.values(measures).map((of) => of(film)),
  ]);
  return (
    <Card title="Outcome">
      <Table
        label="Outcome"
        headings={["Replay", ...Object.keys(measures).map((name) => `>${name}`)]}
        rows={rows}
      />
    </Card>
  );
}
