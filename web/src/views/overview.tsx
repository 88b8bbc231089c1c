import type { JSX } from "preact";

import { href, usePoll } from "../hooks";
import { Bar, Card, Empty, Legend, Pending, Remarks, flatten } from "../parts/basics";
import { CapacityChart } from "../parts/capacity-chart";
import { JobTable } from "../parts/job-table";
import { NodeMap } from "../parts/node-map";
import type { Source } from "../source";
import { classNames, count, duration, number, percent } from "../words";
import { useFindings } from "./findings";

const mostNodes = 48;
const mostWaiting = 5;

interface TileProps {
  title: string;
  value: string;
  detail: string;
  view: string;
}

function Tile({ title, value, detail, view }: TileProps): JSX.Element {
  return (
    <a class="card tile" href={href(view)}>
      <span>{title}</span>
      <b>{value}</b>
      <span class="muted">{detail}</span>
    </a>
  );
}

function Tiles({ source }: { source: Source }): JSX.Element {
  const { now, nodes, jobs } = source.overview;
  const gpus = flatten(now.gpus);
  const allocated = gpus.busy + gpus.starting + gpus.idle;
  const waits = jobs.filter((job) => job.state === "waiting").map((job) => job.seconds);
  const longest = waits.reduce((most, wait) => Math.max(most, wait), 0);
  const causes = Object.keys(now.gpus.stranded).filter((cause) => now.gpus.stranded[cause]);
  const open = useFindings(source).data?.filter((finding) => !finding.closed_at).length;
  const verdict = open ? "need attention" : "none is open";
  return (
    <div class="tiles">
      <Tile
        title="Allocated"
        value={percent(allocated, now.capacity)}
        detail={`${number(allocated)} of ${count(now.capacity, "GPU")} on ${count(nodes.length, "node")}`}
        view="nodes"
      />
      <Tile
        title="Waiting jobs"
        value={number(waits.length)}
        detail={waits.length > 0 ? `the longest for ${duration(longest)}` : "nobody waits"}
        view="jobs"
      />
      <Tile
        title="Stranded GPUs"
        value={number(gpus.stranded)}
        detail={causes.length > 0 ? `by ${causes.join(", ")}` : "none is out of reach"}
        view="capacity"
      />
      {!source.film && (
        <Tile
          title="Findings"
          value={number(open)}
          detail={open === undefined ? "not known" : verdict}
          view="findings"
        />
      )}
    </div>
  );
}

export function OverviewView({ source }: { source: Source }): JSX.Element {
  const { now, nodes, jobs } = source.overview;
  const capacity = usePoll("day", 10, () => source.capacity("24h"));
  const waiting = jobs
    .filter((job) => job.state === "waiting")
    .sort((a, b) => b.seconds - a.seconds);
  const gpus = flatten(now.gpus);
  return (
    <>
      <Tiles source={source} />
      <Card title="GPUs now" aside={<a href={href("nodes")}>All nodes</a>}>
        <Bar segments={classNames.map((name) => [name, gpus[name]])} />
        <Legend amounts={gpus} />
        {nodes.length <= mostNodes && <NodeMap nodes={nodes} />}
        {now.shortages.length > 0 && <Remarks remarks={now.shortages.slice(0, 4)} />}
      </Card>
      <Card
        title={source.film ? "The whole replay" : "The last 24 hours"}
        aside={<a href={href("capacity")}>Capacity</a>}
      >
        {capacity.data ? <CapacityChart report={capacity.data} /> : <Pending polled={capacity} />}
      </Card>
      <Card title="Waiting longest" aside={<a href={href("jobs")}>All jobs</a>}>
        {waiting.length > 0 ? (
          <JobTable source={source} jobs={waiting.slice(0, mostWaiting)} />
        ) : (
          <Empty>No job is waiting.</Empty>
        )}
      </Card>
    </>
  );
}
