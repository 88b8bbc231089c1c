import type { JSX } from "preact";

import { get } from "../api";
import { type Polled, href, usePoll } from "../hooks";
import { Card, Empty, Pending, Table } from "../parts/basics";
import { JobLink } from "../parts/job-table";
import type { Source } from "../source";
import type { Finding, Reservation } from "../types";
import { capitalised, dateTime, number } from "../words";

export function useFindings(source: Source): Polled<Finding[]> {
  return usePoll(source.film ? null : "findings", 5, () => get<Finding[]>("findings?all=1"));
}

function FindingNote({ finding }: { finding: Finding }): JSX.Element {
  return (
    <article class="finding">
      <h3>
        <span aria-hidden>▲</span> {capitalised(finding.message)}
      </h3>
      <dl>
        <dt>Where</dt>
        <dd>
          {finding.job && <JobLink job={finding.job} />}{" "}
          {finding.node && <a href={href("nodes", finding.node)}>{finding.node}</a>}
        </dd>
        <dt>Evidence</dt>
        <dd>
          {finding.evidence.map((line) => (
            <div>{line}</div>
          ))}
        </dd>
        <dt>Responsible</dt>
        <dd>{finding.responsible}</dd>
        <dt>Closes when</dt>
        <dd>{finding.closes_when}</dd>
        <dt>Since</dt>
        <dd>{dateTime(finding.opened_at)}</dd>
      </dl>
    </article>
  );
}

function Reservations(): JSX.Element {
  const polled = usePoll("reservations", 10, () => get<Reservation[]>("reservations"));
  const rows = polled.data?.map((each) => [
    `#${each.id}`,
    each.queue,
    number(each.gpus),
    dateTime(each.from),
    dateTime(each.until),
    each.active ? "active" : "to come",
  ]);
  return (
    <Card title="Reservations">
      {!rows && <Pending polled={polled} />}
      {rows?.length === 0 && <Empty>No GPUs are reserved.</Empty>}
      {rows && rows.length > 0 && (
        <Table
          label="Reservations"
          headings={["Id", "Queue", ">GPUs", "From", "Until", "State"]}
          rows={rows}
        />
      )}
    </Card>
  );
}

export function FindingsView({ source }: { source: Source }): JSX.Element {
  const findings = useFindings(source);
  const open = findings.data?.filter((finding) => !finding.closed_at);
  const closed = (findings.data ?? []).flatMap((finding) =>
    finding.closed_at
      ? [[capitalised(finding.message), dateTime(finding.opened_at), dateTime(finding.closed_at)]]
      : [],
  );
  return (
    <>
      <Card title="Open findings">
        {!open && <Pending polled={findings} />}
        {open?.length === 0 && <Empty>Nothing needs attention.</Empty>}
        {open?.map((finding) => (
          <FindingNote key={finding.id} finding={finding} />
        ))}
      </Card>
      {source.overview.driver === "server" && <Reservations />}
      {closed.length > 0 && (
        <Card title="Lately closed">
          <Table
            label="Closed findings"
            headings={["Finding", "Opened", "Closed"]}
            rows={closed.reverse().slice(0, 20)}
          />
        </Card>
      )}
    </>
  );
}
