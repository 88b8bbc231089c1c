import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { get } from "../api";
import { usePoll } from "../hooks";
import { ServiceActions } from "../parts/actions";
import { Card, Empty, Legend, flatten } from "../parts/basics";
import { NodeMap, Slices, partInWords } from "../parts/node-map";
import { readingInBrief } from "../parts/readings";
import type { Source } from "../source";
import type { Gpu, JobLine, Node } from "../types";
import { count } from "../words";

// With no more nodes than this, each is shown in full.
const fewNodes = 4;
// n-2 comes before n-10.
const names = new Intl.Collator("en", { numeric: true });

interface NodeProps {
  source: Source;
  node: Node;
  jobs: Map<number, JobLine>;
}

function NodeCard({ source, node, jobs }: NodeProps): JSX.Element {
  const { overview } = source;
  const seen = usePoll(source.film ? null : node.name, 5, () =>
    get<Gpu[]>(`gpus?node=${encodeURIComponent(node.name)}`),
  );
  const facts = [
    node.models.join(", "),
    node.rack && `rack ${node.rack}`,
    node.owner && `owned by ${node.owner}`,
  ];
  const acts = overview.driver === "server";
  return (
    <Card title={node.name} aside={acts && <ServiceActions overview={overview} node={node} />}>
      <p class="muted caption">{facts.filter(Boolean).join(" · ")}</p>
      <div class="gpus">
        {node.gpus.map((parts, index) => {
          const gpu = seen.data?.find((each) => each.node === node.name && each.index === index);
          return (
            <div class="gpu">
              <header>
                <h3>GPU {index}</h3>
                {acts && <ServiceActions overview={overview} node={node} gpu={index} />}
              </header>
              <Slices parts={parts} jobs={jobs} />
              {node.closed[index] && <p>Out of service: {gpu?.reason ?? node.closed[index]}</p>}
              <p class="muted">{readingInBrief(gpu?.telemetry)}</p>
            </div>
          );
        })}
      </div>
    </Card>
  );
}

function matches(node: Node, wanted: string, jobs: Map<number, JobLine>): boolean {
  const ofParts = node.gpus.flat().flatMap((part) => {
    const job = jobs.get(part.job ?? -1);
    return [partInWords(part), job?.name, job?.user, job?.queue];
  });
  const words = [node.name, node.rack, node.owner, ...node.models, ...ofParts];
  return words.some((word) => word?.toLowerCase().includes(wanted));
}

function Groups({ nodes }: { nodes: Node[] }): JSX.Element {
  const groups = new Map<string, Node[]>();
  for (const node of [...nodes].sort((one, other) => names.compare(one.name, other.name))) {
    const title = node.models.join(", ") + (node.rack ? ` in rack ${node.rack}` : "");
    if (!groups.has(title)) groups.set(title, []);
    groups.get(title)?.push(node);
  }
  return (
    <>
      {[...groups].map(([title, members]) => (
        <Card
          key={title}
          title={title}
          aside={<span class="muted">{count(members.length, "node")}</span>}
        >
          <NodeMap nodes={members} dense={nodes.length > 100} />
        </Card>
      ))}
    </>
  );
}

export function NodesView({ source, name }: { source: Source; name: string }): JSX.Element {
  const [search, setSearch] = useState("");
  const { nodes, now } = source.overview;
  const jobs = new Map(source.overview.jobs.map((job) => [job.id, job]));
  const wanted = search.trim().toLowerCase();
  const shown = nodes.filter((node) =>
    name ? node.name === name : !wanted || matches(node, wanted, jobs),
  );
  return (
    <>
      <div class="toolbar">
        {!name && nodes.length > fewNodes && (
          <input
            type="search"
            aria-label="Filter nodes"
            placeholder="Node, model, class, job, user or queue"
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        )}
        <Legend amounts={name ? undefined : flatten(now.gpus)} />
      </div>
      {shown.length === 0 && (
        <Empty>{nodes.length > 0 ? "There is no such node." : "No node has a GPU."}</Empty>
      )}
      {shown.length > fewNodes ? (
        <Groups nodes={shown} />
      ) : (
        shown.map((node) => <NodeCard key={node.name} source={source} node={node} jobs={jobs} />)
      )}
    </>
  );
}
