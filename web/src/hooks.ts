import { useEffect, useRef, useState } from "preact/hooks";

export interface Polled<T> {
  data?: T;
  error?: Error;
}

// Asks again every `seconds` while the page is in view, and after each change that it makes. What
// came last stays through an error. A new `key` begins afresh, and a null one asks nothing.
export function usePoll<T>(key: string | null, seconds: number, ask: () => Promise<T>): Polled<T> {
  const [state, setState] = useState<Polled<T> & { key?: string }>({});
  const question = useRef(ask);
  question.current = ask;
  useEffect(() => {
    if (key === null) return;
    let timer = 0;
    let latest = 0;
    const poll = async (): Promise<void> => {
      clearTimeout(timer);
      const turn = ++latest;
      const began = performance.now();
      const outcome = await question.current().then(
        (data) => ({ data, error: undefined }),
        (error: unknown) => ({ error: error as Error }),
      );
      if (turn !== latest) return;
      setState((last) => ({ ...(last.key === key ? last : {}), ...outcome, key }));
      // A slow answer is asked for less often.
      const rest = Math.max(seconds * 1000, (performance.now() - began) * 10);
      if (!document.hidden) timer = setTimeout(again, rest);
    };
    const again = (): void => void poll();
    const listeners = new AbortController();
    addEventListener("changed", again, listeners);
    document.addEventListener("visibilitychange", again, listeners);
    again();
    return () => {
      ++latest;
      clearTimeout(timer);
      listeners.abort();
    };
  }, [key]);
  return state.key === key ? state : {};
}

function readRoute(): string[] {
  const [view = "", name = ""] = location.hash.slice(2).split("/");
  return [view, new URLSearchParams(`name=${name}`).get("name") ?? ""];
}

// The view, and what it is about: ["nodes", "n-3"].
export function useRoute(): string[] {
  const [route, setRoute] = useState(readRoute);
  useEffect(() => {
    const listeners = new AbortController();
    addEventListener("hashchange", () => setRoute(readRoute()), listeners);
    return () => listeners.abort();
  }, []);
  return route;
}

export function href(view: string, name?: string | number): string {
  return name === undefined ? `#/${view}` : `#/${view}/${encodeURIComponent(name)}`;
}
