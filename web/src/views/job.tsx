import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { get, getText } from "../api";
import { usePoll } from "../hooks";
import { CancelJob } from "../parts/actions";
import { Card, Empty, Pending, Remarks, State, Table } from "../parts/basics";
import { Readings } from "../parts/readings";
import { Timeline } from "../parts/timeline";
import type { Source } from "../source";
import type { Film, Job, JobEvent, Telemetry, Why } from "../types";
import { capitalised, setting } from "../words";

interface JobProps {
  source: Source;
  id: number;
}

function nowOf(source: Source, first: JobEvent): number {
  return (
    source.now ??
    first.t + (Date.parse(source.overview.time ?? "") - Date.parse(first.time ?? "")) / 1000
  );
}

function Stages({ source, id }: JobProps): JSX.Element {
  const events = usePoll(`${id}`, 3, () => source.events(id));
  const first = events.data?.[0];
  return (
    <Card title="Stages">
      {!events.data && <Pending polled={events} />}
      {events.data && !first && <Empty>No event of this job is kept.</Empty>}
      {events.data && first && <Timeline events={events.data} now={nowOf(source, first)} />}
    </Card>
  );
}

// As a terminal would leave it: without colour codes, and with only the last state of a progress bar.
function plain(output: string): string {
  // eslint-disable-next-line no-control-regex
  const lines = output.replace(/\x1b\[[\d;?]*[a-zA-Z]/g, "").split(/\r*\n/);
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

function Output({ id }: { id: number }): JSX.Element {
  const log = usePoll(`${id}`, 2, () => getText(`jobs/${id}/logs?tail=65536`));
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [log.data]);
  const onScroll = ({ currentTarget: it }: { currentTarget: HTMLElement }): void => {
    follows.current = it.scrollHeight - it.scrollTop - it.clientHeight < 8;
  };
  return (
    <Card title="Output">
      {log.data === undefined && <Pending polled={log} />}
      {log.data === "" && <Empty>It has written nothing.</Empty>}
      {log.data && (
        <pre ref={box} tabIndex={0} role="group" aria-label="Output" onScroll={onScroll}>
          {plain(log.data)}
        </pre>
      )}
    </Card>
  );
}

function Measurements({ id }: { id: number }): JSX.Element {
  const telemetry = usePoll(`${id}`, 5, () => get<Telemetry>(`jobs/${id}/telemetry`));
  return (
    <Card title="Telemetry">
      {telemetry.data ? <Readings telemetry={telemetry.data} /> : <Pending polled={telemetry} />}
    </Card>
  );
}

function Settings({
  values,
  sources,
}: {
  values: Record<string, unknown>;
  sources?: Job["sources"];
}): JSX.Element {
  const rows = Object.keys(sources ?? values)
    .filter((key) => setting(values[key]) !== "")
    .map((key) => [key, <code>{setting(values[key])}</code>, ...(sources ? [sources[key]] : [])]);
  return (
    <Card title="Settings">
      <Table
        label="Settings"
        headings={["Key", "Value", ...(sources ? ["~From"] : [])]}
        rows={rows}
      />
    </Card>
  );
}

function LiveJob({ source, id }: JobProps): JSX.Element {
  const polled = usePoll(`${id}`, 2, () => get<Job>(`jobs/${id}`));
  const job = polled.data;
  const why = usePoll(job ? `${id} ${job.state}` : null, 10, () => get<Why>(`jobs/${id}/why`)).data;
  if (!job) return <Pending polled={polled} />;
  const onServer = source.overview.driver === "server";
  const remarks = [
    why?.estimate,
    ...(why?.notes ?? []).map((message) => ({ message })),
    ...(why?.advice ?? []),
  ];
  return (
    <>
      <Card
        title={job.name}
        aside={onServer && !job.redacted && !job.ended_at && <CancelJob id={id} name={job.name} />}
      >
        <p class="caption">
          <State state={job.state} />{" "}
          <span class="muted">
            #{id} · {job.user} · queue {job.queue}
          </span>
        </p>
        <p class="lead">{capitalised(why?.reason ?? "")}</p>
        <Remarks
          remarks={remarks.flatMap((remark) =>
            remark?.message ? [{ message: remark.message }] : [],
          )}
        />
      </Card>
      <Stages source={source} id={id} />
      {!job.redacted && <Measurements id={id} />}
      {!job.redacted && onServer && <Output id={id} />}
      {job.sources && <Settings values={job} sources={job.sources} />}
    </>
  );
}

function ReplayedJob({ source, id, film }: JobProps & { film: Film }): JSX.Element {
  const story = film.stories[id];
  const line = source.overview.jobs.find((job) => job.id === id);
  if (!story && !line) return <Empty>There is no such job.</Empty>;
  const submit = story?.events[0];
  return (
    <>
      <Card title={story?.name ?? line?.name ?? ""}>
        <p class="caption">
          {line && <State state={line.state} />}{" "}
          <span class="muted">{submit && `${submit.user} · queue ${submit.queue}`}</span>
        </p>
        <p class="lead">{capitalised(line?.reason ?? "")}</p>
      </Card>
      <Stages source={source} id={id} />
      {submit?.request && <Settings values={submit.request} />}
    </>
  );
}

export function JobView({ source, id }: JobProps): JSX.Element {
  return source.film ? (
    <ReplayedJob source={source} id={id} film={source.film} />
  ) : (
    <LiveJob source={source} id={id} />
  );
}
