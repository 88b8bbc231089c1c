import { get } from "./api";
import type { CapacityReport, Film, JobEvent, Overview, UsageReport } from "./types";

// Where a view gets what it shows: from a server, or from a replay at one of its moments.
export interface Source {
  overview: Overview;
  film?: Film;
  // On the clock of its events. A server's is known only by date.
  now?: number;
  capacity(range: string): Promise<CapacityReport>;
  usage(range: string): Promise<UsageReport>;
  events(job: number): Promise<JobEvent[]>;
}

export function liveSource(overview: Overview): Source {
  return {
    overview,
    capacity: (range) => get(`reports/capacity?by=time&brief=1&from=${range}`),
    usage: (range) => get(`reports/usage?by=queue&from=${range}`),
    events: (job) => get(`events?job=${job}`),
  };
}

export function replaySource(film: Film, t: number): Source {
  const frame = film.frames.findLast((each) => each.t <= t);
  const still = film.stills[frame?.still ?? 0] as Overview;
  // A still stands for all the time in which nothing happens.
  const later = Math.min(t, film.summary.until) - (still.t ?? 0);
  const jobs = still.jobs.map((job) => ({ ...job, seconds: job.seconds + Math.max(later, 0) }));
  return {
    overview: { ...still, jobs },
    film,
    now: film.summary.until,
    capacity: () => Promise.resolve(film.capacity),
    usage: () => Promise.resolve(film.usage),
    events: (job) => Promise.resolve(film.stories[job]?.events ?? []),
  };
}
