import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import { href } from "./hooks";
import type { Source } from "./source";
import { CapacityView } from "./views/capacity";
import { FindingsView } from "./views/findings";
import { JobView } from "./views/job";
import { JobsView } from "./views/jobs";
import { NodesView } from "./views/nodes";
import { OverviewView } from "./views/overview";
import { QueuesView } from "./views/queues";
import { capitalised } from "./words";

export function View({
  source,
  route: [view, name = ""],
}: {
  source: Source;
  route: string[];
}): JSX.Element {
  if (view === "nodes") return <NodesView source={source} name={name} />;
  if (view === "queues") return <QueuesView source={source} />;
  if (view === "jobs")
    return name ? <JobView source={source} id={Number(name)} /> : <JobsView source={source} />;
  if (view === "capacity") return <CapacityView source={source} />;
  if (view === "findings" && !source.film) return <FindingsView source={source} />;
  return <OverviewView source={source} />;
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  dispatchEvent(new Event("theme"));
}

export function Brand(): JSX.Element {
  return (
    <span class="brand">
      <svg viewBox="0 0 20 20" aria-hidden>
        <path d="M0 0h9v9H0zM11 0h9v9h-9zM0 11h9v9H0z" />
        <path d="M11 11h9v4h-9z" opacity="0.45" />
      </svg>
      allot
    </span>
  );
}

interface ShellProps {
  route: string[];
  live: boolean;
  // What stands under the links, and beside the heading.
  status: ComponentChildren;
  tools: ComponentChildren;
  children: ComponentChildren;
}

export function Shell({ route, live, status, tools, children }: ShellProps): JSX.Element {
  const views = ["", "nodes", "queues", "jobs", "capacity", ...(live ? ["findings"] : [])];
  const current = views.find((view) => view === route[0]) ?? "";
  const titleOf = (view: string): string => capitalised(view || "overview");
  const heading = useRef<HTMLHeadingElement>(null);
  const opened = useRef(route);
  useEffect(() => {
    document.title = `${titleOf(current)} · allot`;
    // The keyboard goes on from the top of the new view.
    if (route !== opened.current) heading.current?.focus();
  }, [route]);
  return (
    <div class="shell">
      <nav aria-label="Views">
        <Brand />
        <div class="links">
          {views.map((view) => (
            <a href={href(view)} aria-current={view === current ? "page" : undefined}>
              {titleOf(view)}
            </a>
          ))}
        </div>
        <div class="status muted">{status}</div>
        <button onClick={switchTheme}>Light or dark</button>
      </nav>
      <main>
        <header>
          <h1 ref={heading} tabIndex={-1}>
            {titleOf(current)}
          </h1>
          {tools}
        </header>
        {children}
      </main>
    </div>
  );
}
