import type { JSX } from "preact";

import { post } from "../api";
import { href } from "../hooks";
import type { Node, Overview } from "../types";
import { Action, Field, type Fields, Tick } from "./dialog";

function jobOf({ command, ...keys }: Fields): unknown {
  const program = String(command).split(/\s/)[0]?.split("/").at(-1);
  return { name: program, ...keys, command: ["sh", "-c", command] };
}

async function submit(fields: Fields): Promise<void> {
  const { id } = await post<{ id: number }>("jobs", jobOf(fields));
  location.hash = href("jobs", id);
}

async function tryOut(fields: Fields): Promise<string> {
  const answer = await post<{ outcome: string; reason: string }>("dry-run", jobOf(fields));
  return `${answer.outcome}: ${answer.reason}`;
}

export function SubmitJob(): JSX.Element {
  return (
    <Action
      label="Submit a job"
      title="Submit a job"
      confirm="Submit"
      primary
      act={submit}
      trial={tryOut}
    >
      <Field name="command" label="Command" hint="python train.py" required />
      <div class="fields">
        <Field name="name" label="Name" />
        <Field name="queue" label="Queue" />
        <Field name="gpus" label="GPUs" hint="1, or a share such as 0.25" />
        <Field name="time_limit" label="Time limit" hint="2h" />
        <Field name="cpus" label="CPUs" />
        <Field name="memory" label="Memory" hint="32G" />
      </div>
      <Field name="workdir" label="Folder" hint="Your home folder" />
      <Tick name="preemptible" label="Preemptible: it may borrow idle GPUs, and be evicted" />
    </Action>
  );
}

export function CancelJob({ id, name }: { id: number; name: string }): JSX.Element {
  return (
    <Action
      label="Cancel job"
      title={`Cancel job ${id}?`}
      confirm="Cancel the job"
      act={() => post(`jobs/${id}/cancel`, {})}
    >
      <p>{name} will be told to stop, and will not start again.</p>
    </Action>
  );
}

interface ServiceProps {
  overview: Overview;
  node: Node;
  // Without it, the actions are for the whole node.
  gpu?: number;
}

// Draining, withdrawing and resuming, as far as this user may.
export function ServiceActions({ overview, node, gpu }: ServiceProps): JSX.Element {
  const target = gpu === undefined ? node.name : `${node.name}:${gpu}`;
  const owns = gpu === undefined && node.owner !== null && (overview.admin || overview.owns);
  const action = (verb: string) => ({
    label: verb,
    target,
    title: `${verb} ${target}?`,
    confirm: verb,
    act: (fields: Fields) => post(verb.toLowerCase(), { target, ...fields }),
  });
  const closed = node.closed.some(
    (cause, index) => cause && cause !== "hours" && (gpu ?? index) === index,
  );
  return (
    <div class="actions">
      {overview.admin && (
        <Action {...action("Drain")}>
          <p>Nothing new will start there until it is resumed.</p>
          <Field name="reason" label="Reason" />
          <Tick name="evict" label="Also stop the jobs there; they wait again" />
        </Action>
      )}
      {owns && (
        <Action {...action("Withdraw")}>
          <p>Every job there is told to save and leave.</p>
          <Field name="grace" label="Within" hint="5m" />
        </Action>
      )}
      {closed && (overview.admin || owns) && (
        <Action {...action("Resume")}>
          <p>Jobs may start there again.</p>
        </Action>
      )}
    </div>
  );
}
