const tokenKey = "allot-token";
const patienceMs = 60_000;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

// Every poll asks again.
function announceChange(): void {
  dispatchEvent(new Event("changed"));
}

export function signIn(token: string): void {
  sessionStorage.setItem(tokenKey, token.trim());
  announceChange();
}

// The link's token lasts as long as the tab, and is taken out of the address and the history.
export function takeTokenFromLink(): void {
  const token = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!token) return;
  signIn(token);
  history.replaceState(null, "", "#/");
}

async function call(path: string, body?: unknown): Promise<Response> {
  const token = sessionStorage.getItem(tokenKey);
  if (!token || !/^[!-~]+$/.test(token)) throw new ApiError("", 401);
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  // A change is never given up on, because it may yet be made.
  const options =
    body === undefined
      ? { signal: AbortSignal.timeout(patienceMs) }
      : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`v1/${path}`, { headers, ...options }).catch(() => {
    throw new ApiError("allot does not answer", 0);
  });
  if (response.ok) return response;
  const refusal = (await response.json().catch(() => ({}))) as { error?: string };
  // A proxy's refusal has no `error`, and in HTTP/2 no status text either.
  const message = refusal.error ?? (response.statusText || `HTTP status ${response.status}`);
  throw new ApiError(message, response.status);
}

export async function get<T>(path: string): Promise<T> {
  return (await call(path)).json() as Promise<T>;
}

export async function getText(path: string): Promise<string> {
  return (await call(path)).text();
}

export async function post<T>(path: string, body: unknown): Promise<T> {
  const answer = (await (await call(path, body)).json()) as T;
  announceChange();
  return answer;
}
