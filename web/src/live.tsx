import type { JSX } from "preact";

import { ApiError, get, signIn } from "./api";
import { usePoll, useRoute } from "./hooks";
import { SubmitJob } from "./parts/actions";
import { Pending } from "./parts/basics";
import { Field } from "./parts/dialog";
import { Brand, Shell, View } from "./shell";
import { liveSource } from "./source";
import type { Overview } from "./types";
import { capitalised, dateTime } from "./words";

function SignIn({ refusal }: { refusal: string }): JSX.Element {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    signIn(String(new FormData(event.target as HTMLFormElement).get("token")));
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1>
          <Brand />
        </h1>
        <p>
          Open the link that <code>allot dashboard</code> prints, or paste a token. On Kubernetes,
          make one with <code>kubectl create token</code>.
        </p>
        <Field name="token" label="Token" required />
        <p role="status" class="answer bad">
          {capitalised(refusal)}
        </p>
        <button class="primary">Open</button>
      </form>
    </main>
  );
}

export function Live(): JSX.Element {
  const route = useRoute();
  const polled = usePoll("overview", 2, () => get<Overview>("overview"));
  const { data: overview, error } = polled;
  if (error instanceof ApiError && error.status === 401) return <SignIn refusal={error.message} />;
  const status = overview && (
    <>
      <span>{overview.name}</span>
      <span>{overview.user && `${overview.user}${overview.admin ? ", administrator" : ""}`}</span>
    </>
  );
  const tools = (
    <div class="actions">
      {overview?.pretend && <span class="badge">Pretend GPUs</span>}
      {overview?.shadow && <span class="badge">Shadow mode</span>}
      {overview?.driver === "server" && <SubmitJob />}
    </div>
  );
  return (
    <Shell route={route} live status={status} tools={tools}>
      {overview && error && (
        <p role="alert" class="answer bad">
          {error.message}. This is how things stood at {dateTime(overview.time ?? "")}.
        </p>
      )}
      {overview ? (
        <View source={liveSource(overview)} route={route} />
      ) : (
        <Pending polled={polled} />
      )}
    </Shell>
  );
}
