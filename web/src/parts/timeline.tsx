import type { JSX } from "preact";

import type { GpuClass, JobEvent } from "../types";
import { dateTime, duration } from "../words";
import { Bar, Labelled, Table } from "./basics";

interface Stage {
  name: string;
  from: JobEvent;
  seconds: number;
}

const looks: Record<string, GpuClass> = {
  waiting: "held",
  starting: "starting",
  running: "busy",
  stopping: "idle",
  asleep: "free",
};

// The stage that the event begins, if it begins one. Those without a look are ends.
export function stageAfter(event: JobEvent): string | undefined {
  const started = event.stage ? "starting" : "running";
  return {
    submit: event.request?.sleep_after ? "asleep" : "waiting",
    start: started,
    resize: started,
    ready: "running",
    evict: "stopping",
    stopping: "stopping",
    stop: "waiting",
    sleep: "asleep",
    finish: event.state ?? "succeeded",
    cancel: event.state ?? "cancelled",
    reject: "failed",
  }[event.event];
}

function stagesOf(events: JobEvent[], now: number): Stage[] {
  const turns = events.filter(stageAfter);
  return turns.map((from, index) => ({
    name: stageAfter(from) as string,
    from,
    seconds: Math.max((turns[index + 1]?.t ?? now) - from.t, 0),
  }));
}

function detailOf(event: JobEvent): string {
  const nodes = [...new Set(event.replicas?.map((replica) => replica.node))];
  const more = nodes.length > 4 ? ` and ${nodes.length - 4} more` : "";
  return [
    event.event === "resize" && "resized",
    nodes.length > 0 && `on ${nodes.slice(0, 4).join(", ")}${more}`,
    event.for && `for ${event.for}, by ${event.rule}`,
    event.reason !== "exit" && event.reason,
  ]
    .filter(Boolean)
    .join(" ");
}

export function Timeline({ events, now }: { events: JobEvent[]; now: number }): JSX.Element {
  const stages = stagesOf(events, now);
  const rows = stages.map(({ name, from, seconds }) => [
    <Labelled of={looks[name]}>{name}</Labelled>,
    from.time ? dateTime(from.time) : duration(from.t),
    looks[name] ? duration(seconds) : "",
    detailOf(from),
  ]);
  return (
    <>
      <Bar
        segments={stages.flatMap(({ name, seconds }) =>
          looks[name] ? [[looks[name], seconds]] : [],
        )}
      />
      <Table label="Stages" headings={["Stage", "From", ">For", "Detail"]} rows={rows} />
    </>
  );
}
