import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get } from "../api";
import { usePoll } from "../hooks";
import { Choice, Empty, Pending } from "../parts/basics";
import { JobTable } from "../parts/job-table";
import { stageAfter } from "../parts/timeline";
import type { Source } from "../source";
import type { Film, Job, JobLine } from "../types";
import { number, setting } from "../words";

const pageSize = 25;
const latest = 200;

function sizeOf(keys: Record<string, unknown> = {}): string {
  return setting(keys.gpus ?? keys.mig ?? keys.gpu_memory ?? "–");
}

function endedIn(film: Film): JobLine[] {
  return film.stories.flatMap(({ name, events }, id) => {
    const [first, last] = [events[0], events.at(-1)];
    if (!first || !last || !["finish", "cancel", "reject"].includes(last.event)) return [];
    const began = events.find((event) => event.event === "start") ?? last;
    const { user = "", queue = "" } = first;
    return [
      {
        id,
        name,
        user,
        queue,
        size: sizeOf(first.request),
        state: stageAfter(last) ?? "",
        seconds: last.t - began.t,
        reason: last.reason,
      },
    ];
  });
}

async function endedJobs({ film, overview }: Source): Promise<JobLine[]> {
  if (film) return endedIn(film);
  const jobs = await get<Job[]>(
    `jobs?all=1&after=${Math.max((overview.last_job ?? 0) - latest, 0)}`,
  );
  return jobs
    .filter((job) => job.ended_at)
    .reverse()
    .map((job) => ({
      ...job,
      size: sizeOf(job),
      seconds: job.ran_seconds ?? 0,
      reason: job.state === "succeeded" ? undefined : (job.message ?? undefined),
    }));
}

interface PagerProps {
  page: number;
  total: number;
  onTurn: (page: number) => void;
}

function Pager({ page, total, onTurn }: PagerProps): JSX.Element {
  const last = Math.min((page + 1) * pageSize, total);
  return (
    <footer class="pager">
      <span class="muted" role="status">
        {number(page * pageSize + 1)}–{number(last)} of {number(total)}
      </span>
      <button disabled={page === 0} onClick={() => onTurn(page - 1)}>
        Previous
      </button>
      <button disabled={last === total} onClick={() => onTurn(page + 1)}>
        Next
      </button>
    </footer>
  );
}

export function JobsView({ source }: { source: Source }): JSX.Element {
  const [view, setView] = useState({ kind: "all", search: "", page: 0 });
  const all = source.overview.jobs;
  const ended = usePoll(view.kind === "ended" ? "ended" : null, 5, () => endedJobs(source));
  const waiting = all.filter((job) => job.state === "waiting");
  const running = all.filter((job) => job.state !== "waiting");
  const wanted = view.search.trim().toLowerCase();
  const jobs = { all: [...waiting, ...running], waiting, running, ended: ended.data }[
    view.kind
  ]?.filter(
    (job) =>
      !wanted || `#${job.id} ${job.name} ${job.user} ${job.queue}`.toLowerCase().includes(wanted),
  );
  const page = Math.min(view.page, Math.ceil((jobs?.length ?? 0) / pageSize) - 1);
  const kinds: [string, string][] = [
    ["all", `Live ${number(all.length)}`],
    ["waiting", `Waiting ${number(waiting.length)}`],
    ["running", `Started ${number(running.length)}`],
    ["ended", source.film ? "Ended" : "Lately ended"],
  ];
  return (
    <>
      <div class="toolbar">
        <Choice
          label="Which jobs"
          options={kinds}
          value={view.kind}
          onChange={(kind) => setView({ ...view, kind, page: 0 })}
        />
        <input
          type="search"
          aria-label="Filter jobs"
          placeholder="Job, user or queue"
          value={view.search}
          onInput={(event) => setView({ ...view, search: event.currentTarget.value, page: 0 })}
        />
      </div>
      <section class="card">
        {!jobs && <Pending polled={ended} />}
        {jobs?.length === 0 && (
          <Empty>{wanted ? "No job matches." : "There are no such jobs."}</Empty>
        )}
        {jobs && jobs.length > 0 && (
          <JobTable source={source} jobs={jobs.slice(page * pageSize, (page + 1) * pageSize)} />
        )}
        {jobs && jobs.length > pageSize && (
          <Pager
            page={page}
            total={jobs.length}
            onTurn={(next) => setView({ ...view, page: next })}
          />
        )}
      </section>
    </>
  );
}
