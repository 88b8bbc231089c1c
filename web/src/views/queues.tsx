import type { JSX } from "preact";

import { Card, Empty, Remarks, Swatch, Table } from "../parts/basics";
import type { Source } from "../source";
import type { Queue } from "../types";
import { count, number } from "../words";

function Bullet({ queue, scale }: { queue: Queue; scale: number }): JSX.Element {
  const at = (gpus: number): string => `${(100 * Math.min(gpus, scale)) / scale}%`;
  return (
    <div class="bullet" aria-hidden>
      <div>
        <i class="busy" style={{ width: at(queue.use - queue.borrowed) }} />
        <i class="starting" style={{ width: at(queue.borrowed) }} />
        <i class="held" style={{ width: at(Math.min(queue.waiting, scale - queue.use)) }} />
      </div>
      {queue.quota > 0 && <b class="quota" style={{ left: at(queue.quota) }} />}
      {queue.share > 0 && <b class="share" style={{ left: at(queue.share) }} />}
    </div>
  );
}

// The GPUs that a whole bullet stands for. A long backlog would squeeze all else into a sliver.
function scaleOf(queues: Queue[]): number {
  const present = Math.max(...queues.map(({ quota, share, use }) => Math.max(quota, share, use)));
  const wanted = Math.max(...queues.map(({ use, waiting }) => use + waiting));
  return Math.max(1, present, Math.min(wanted, 1.5 * present));
}

function Key(): JSX.Element {
  return (
    <ul class="legend">
      <li>
        <Swatch of="busy" /> within quota
      </li>
      <li>
        <Swatch of="starting" /> borrowed
      </li>
      <li>
        <Swatch of="held" /> waiting
      </li>
      <li>
        <b class="quota" /> quota
      </li>
      <li>
        <b class="share" /> share
      </li>
    </ul>
  );
}

export function QueuesView({ source }: { source: Source }): JSX.Element {
  const { queues, now } = source.overview;
  const scale = scaleOf(queues);
  const depths = new Map<string | null, number>([[null, -1]]);
  const rows = queues.map((queue) => {
    const depth = (depths.get(queue.parent) ?? -1) + 1;
    depths.set(queue.name, depth);
    return [
      <span class="name" style={{ paddingLeft: depth * 16 }}>
        {queue.name}
      </span>,
      <Bullet queue={queue} scale={scale} />,
      number(queue.use),
      number(queue.quota),
      number(queue.share),
      number(queue.limit),
      queue.waiting_jobs > 0
        ? `${number(queue.waiting)} (${count(queue.waiting_jobs, "job")})`
        : "0",
    ];
  });
  const headings = [
    "Queue",
    "Against quota and share",
    ">Use",
    "~>Quota",
    "~>Share",
    "~>Limit",
    "~>Waiting",
  ];
  return (
    <>
      <Card title="GPUs by queue" aside={<Key />}>
        {rows.length > 0 ? (
          <Table label="Queues" headings={headings} rows={rows} />
        ) : (
          <Empty>No queue has had a job yet.</Empty>
        )}
      </Card>
      {now.oversubscribed.length > 0 && (
        <Card title="Oversubscribed">
          <Remarks remarks={now.oversubscribed} />
        </Card>
      )}
    </>
  );
}
