import type { ComponentChildren, JSX } from "preact";

import type { Polled } from "../hooks";
import type { ByClass, GpuClass, Remark } from "../types";
import { amountOf, capitalised, classNames, classes, number } from "../words";

interface CardProps {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps): JSX.Element {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

// Stands in for what has not come.
export function Pending({ polled }: { polled: Polled<unknown> }): JSX.Element {
  return <Empty>{polled.error ? capitalised(polled.error.message) : "Loading…"}</Empty>;
}

export function Remarks({ remarks }: { remarks: Remark[] }): JSX.Element {
  return (
    <ul class="remarks">
      {remarks.map((remark) => (
        <li>{capitalised(remark.message)}.</li>
      ))}
    </ul>
  );
}

interface TableProps {
  label: string;
  // A heading with ">" before it is of numbers, and one with "~" is left out where room is short.
  headings: string[];
  rows: ComponentChildren[][];
}

export function Table({ label, headings, rows }: TableProps): JSX.Element {
  const align = headings.map(
    (heading) =>
      `${/^~?>/.test(heading) ? "number" : ""} ${heading.startsWith("~") ? "extra" : ""}`,
  );
  return (
    <div class="table" tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {headings.map((heading, column) => (
              <th scope="col" class={align[column]}>
                {heading.replace(/^~?>?/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells) => (
            <tr>
              {cells.map((cell, column) => (
                <td class={align[column]}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface ChoiceProps {
  label: string;
  options: [value: string, text: string][];
  value: string;
  onChange: (value: string) => void;
}

export function Choice({ label, options, value, onChange }: ChoiceProps): JSX.Element {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function Swatch({ of }: { of: GpuClass }): JSX.Element {
  return <i class={`swatch ${of}`} />;
}

export function Labelled({ of, children }: { of?: GpuClass; children: string }): JSX.Element {
  return (
    <span class="labelled">
      {of && <Swatch of={of} />}
      {children}
    </span>
  );
}

export function Legend({ amounts }: { amounts?: Record<GpuClass, number> }): JSX.Element {
  return (
    <ul class="legend">
      {classNames.map((name) => (
        <li title={classes[name]}>
          <Swatch of={name} />
          {name} {amounts && <b>{number(amounts[name])}</b>}
        </li>
      ))}
    </ul>
  );
}

export function flatten(amounts: ByClass, scale = 1): Record<GpuClass, number> {
  const entries = classNames.map((name) => [name, amountOf(amounts, name) * scale]);
  return Object.fromEntries(entries) as Record<GpuClass, number>;
}

// Scaled up, because items whose `flex-grow` comes to less than 1 do not fill their box.
export function Segment({ of, amount }: { of: GpuClass; amount: number }): JSX.Element {
  return <i class={of} style={{ flexGrow: amount * 1000 }} />;
}

export function Bar({ segments }: { segments: [of: GpuClass, amount: number][] }): JSX.Element {
  return (
    <div class="bar" aria-hidden>
      {segments.map(([of, amount]) => amount > 0 && <Segment of={of} amount={amount} />)}
    </div>
  );
}

const marks: Record<string, string> = {
  waiting: "○",
  starting: "◔",
  running: "●",
  stopping: "◕",
  asleep: "☾",
  succeeded: "✓",
  failed: "✕",
  cancelled: "–",
};

export function State({ state }: { state: string }): JSX.Element {
  return (
    <span class={`state is-${state}`}>
      <span aria-hidden>{marks[state]}</span> {state}
    </span>
  );
}
