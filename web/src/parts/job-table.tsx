import type { JSX } from "preact";

import { get } from "../api";
import { href, usePoll } from "../hooks";
import type { Source } from "../source";
import type { JobLine, Why } from "../types";
import { duration } from "../words";
import { State, Table } from "./basics";

// A reason takes the scheduler some work, so it is asked only of the jobs in view.
async function reasonsOf(jobs: JobLine[]): Promise<Map<number, string>> {
  const answers = await Promise.allSettled(
    jobs.map((job) => get<Why>(`jobs/${job.id}/why?brief=1`)),
  );
  return new Map(
    jobs.map((job, index) => {
      const answer = answers[index];
      return [job.id, answer?.status === "fulfilled" ? answer.value.reason : ""];
    }),
  );
}

export function JobLink({ job }: { job: { id: number; name: string } }): JSX.Element {
  return (
    <a class="name" href={href("jobs", job.id)} title={job.name}>
      {job.name}
    </a>
  );
}

export function JobTable({ source, jobs }: { source: Source; jobs: JobLine[] }): JSX.Element {
  const waiting = jobs.filter((job) => job.state === "waiting");
  const key = source.film ? null : waiting.map((job) => job.id).join();
  const reasons = usePoll(key, 5, () => reasonsOf(waiting)).data;
  const rows = jobs.map((job) => [
    <>
      <JobLink job={job} />
      {!source.film && <span class="muted"> #{job.id}</span>}
      <span class="reason">{job.reason ?? reasons?.get(job.id)}</span>
    </>,
    <State state={job.state} />,
    job.queue,
    job.user,
    job.size,
    duration(job.seconds),
  ]);
  return (
    <Table
      label="Jobs"
      headings={["Job", "State", "~Queue", "~User", "~>GPUs", "~>For"]}
      rows={rows}
    />
  );
}
