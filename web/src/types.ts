// The API's answers, as far as the dashboard reads them. docs/api.md describes them.

export type GpuClass = "busy" | "starting" | "idle" | "held" | "stranded" | "free" | "unavailable";
export type ByClass = Record<Exclude<GpuClass, "stranded">, number> & {
  stranded: Record<string, number>;
};

export interface Part {
  class: GpuClass;
  gpus: number;
  job?: number;
  mig?: string;
  cause?: string;
}

export interface Node {
  name: string;
  models: string[];
  rack: string | null;
  owner: string | null;
  gpus: Part[][];
  // For each GPU, why it is out of service.
  closed: (string | null)[];
}

export interface JobLine {
  id: number;
  name: string;
  user: string;
  queue: string;
  state: string;
  size: string;
  seconds: number;
  reason?: string;
}

export interface Queue {
  name: string;
  parent: string | null;
  quota: number;
  limit: number | null;
  share: number;
  use: number;
  borrowed: number;
  waiting: number;
  waiting_jobs: number;
}

export interface Remark {
  message: string;
}

export interface Overview {
  driver: "server" | "kubernetes" | "replay";
  name?: string;
  time?: string;
  t?: number;
  pretend?: boolean;
  shadow?: boolean;
  user?: string;
  admin?: boolean;
  owns?: boolean;
  last_job?: number;
  nodes: Node[];
  jobs: JobLine[];
  queues: Queue[];
  now: {
    capacity: number;
    gpus: ByClass;
    shortages: Remark[];
    oversubscribed: Remark[];
    headroom: Remark[];
  };
}

export interface CapacityReport {
  capacity_gpu_seconds: number;
  gpu_seconds: ByClass;
  unavailable: Record<string, number>;
  rows: { time: string | null; t: number; seconds: number; gpu_seconds: ByClass }[];
}

export interface UsageReport {
  rows: {
    queue: string;
    gpu_hours: number;
    idle_gpu_hours: number;
    load: number | null;
    energy_kwh: number | null;
    cost: number | null;
  }[];
}

export interface JobEvent {
  t: number;
  time?: string;
  event: string;
  user?: string;
  queue?: string;
  stage?: string;
  state?: string;
  reason?: string;
  for?: string;
  rule?: string;
  request?: Record<string, unknown>;
  replicas?: { node: string }[];
}

export interface Job {
  id: number;
  name: string;
  user: string;
  queue: string;
  state: string;
  redacted?: boolean;
  ended_at: string | null;
  message: string | null;
  ran_seconds: number | null;
  sources?: Record<string, string> | null;
  [key: string]: unknown;
}

export interface Why {
  reason: string;
  notes?: string[];
  advice?: Remark[];
  estimate?: Partial<Remark> | null;
}

export type Reading = Record<string, number | string[] | null>;

export interface Gpu {
  node: string;
  index: number;
  reason?: string | null;
  telemetry: Reading | null;
}

export interface Telemetry {
  now: Reading | null;
  series: Record<string, (number | null)[]>;
}

export interface Finding {
  id: number;
  kind: string;
  message: string;
  job: { id: number; name: string } | null;
  node: string | null;
  evidence: string[];
  responsible: string;
  closes_when: string;
  opened_at: string;
  closed_at: string | null;
}

export interface Reservation {
  id: number;
  queue: string;
  gpus: number;
  from: string;
  until: string;
  active: boolean;
}

export interface Summary {
  policy: string;
  until: number;
  jobs: Record<string, number>;
  wait_seconds: { mean: number; p99: number } | null;
  evictions: { total: number };
  deadlines: { total: number; on_time: number };
}

// One replay of `allot sim --html`.
export interface Film {
  file: string;
  summary: Summary;
  stills: Overview[];
  frames: { t: number; still: number }[];
  stories: { name: string; events: JobEvent[] }[];
  capacity: CapacityReport;
  usage: UsageReport;
}
