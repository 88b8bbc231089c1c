import type { JSX } from "preact";

import { href } from "../hooks";
import type { JobLine, Node, Part } from "../types";
import { classNames, number, sum } from "../words";
import { Bar, Segment } from "./basics";

export function partInWords(part: Part): string {
  return part.cause ? `${part.class} (${part.cause})` : part.class;
}

function inWords(node: Node): string {
  const parts = node.gpus.flat();
  return classNames
    .map(
      (name) =>
        [sum(parts.filter((part) => part.class === name).map((part) => part.gpus)), name] as const,
    )
    .filter(([gpus]) => gpus > 0)
    .map(([gpus, name]) => `${number(gpus)} ${name}`)
    .join(", ");
}

// Most GPUs are one part, and one element for each keeps a large cluster quick to draw.
function Cell({ parts }: { parts: Part[] }): JSX.Element {
  if (parts.length === 1) return <i class={parts[0]?.class} />;
  return (
    <i class="split">
      {parts.map((part) => (
        <Segment of={part.class} amount={part.gpus} />
      ))}
    </i>
  );
}

// The map is one stop for Tab, and the arrow keys move within it.
function move(event: KeyboardEvent): void {
  // With these, the arrows go back and forth in the browser's history.
  if (event.altKey || event.metaKey) return;
  const map = event.currentTarget as HTMLElement;
  const tiles = [...map.querySelectorAll("a")];
  const at = tiles.indexOf(event.target as HTMLAnchorElement);
  const row = getComputedStyle(map).gridTemplateColumns.split(" ").length;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row };
  const step = { ...steps, Home: -at, End: tiles.length - 1 - at }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  tiles[at + step]?.focus();
}

export function NodeMap({ nodes, dense }: { nodes: Node[]; dense?: boolean }): JSX.Element {
  return (
    <div class={dense ? "map dense" : "map"} onKeyDown={move}>
      {nodes.map((node, index) => {
        const label = `${node.name}: ${inWords(node)}`;
        return (
          <a
            key={node.name}
            href={href("nodes", node.name)}
            tabIndex={index === 0 ? 0 : -1}
            title={label}
            aria-label={label}
          >
            <span>{node.name}</span>
            <span class="cells">
              {node.gpus.map((parts) => (
                <Cell parts={parts} />
              ))}
            </span>
          </a>
        );
      })}
    </div>
  );
}

interface SlicesProps {
  parts: Part[];
  jobs: Map<number, JobLine>;
}

// One GPU: a bar of its parts, and who has each.
export function Slices({ parts, jobs }: SlicesProps): JSX.Element {
  if (parts.length === 0) return <p class="muted">Not offered</p>;
  return (
    <>
      <Bar segments={parts.map((part) => [part.class, part.gpus])} />
      <ul class="holders">
        {parts.map((part) => {
          const job = jobs.get(part.job ?? -1);
          const size = part.mig ?? (part.gpus < 1 ? number(part.gpus) : "");
          return (
            <li>
              {job && (
                <a class="name" href={href("jobs", job.id)} title={`${job.name}, of ${job.user}`}>
                  {job.name}
                </a>
              )}
              <span class="muted">{[partInWords(part), size].filter(Boolean).join(" · ")}</span>
            </li>
          );
        })}
      </ul>
    </>
  );
}
