import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { capitalised } from "../words";

export type Fields = Record<string, string | boolean>;

interface ActionProps {
  label: string;
  // What it acts on, where several buttons have one label.
  target?: string;
  title: string;
  confirm: string;
  primary?: boolean;
  act: (fields: Fields) => Promise<unknown>;
  // A second button, which answers with a sentence and leaves the dialog open.
  trial?: (fields: Fields) => Promise<string>;
  children?: ComponentChildren;
}

// What is left empty is left out, so that the server's defaults hold.
function fieldsOf(form: HTMLFormElement): Fields {
  const fields: Fields = {};
  for (const input of form.querySelectorAll<HTMLInputElement>("[name]")) {
    const value = input.type === "checkbox" ? input.checked : input.value.trim();
    if (value) fields[input.name] = value;
  }
  return fields;
}

function Dialog(props: ActionProps & { onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [answer, setAnswer] = useState({ text: "", bad: false });
  const [busy, setBusy] = useState(false);
  useEffect(() => dialog.current?.showModal(), []);
  const submit = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    if (busy) return;
    const fields = fieldsOf(event.target as HTMLFormElement);
    setBusy(true);
    try {
      if (props.trial && event.submitter?.dataset.trial) {
        setAnswer({ text: await props.trial(fields), bad: false });
      } else {
        await props.act(fields);
        dialog.current?.close();
      }
    } catch (error) {
      setAnswer({ text: (error as Error).message, bad: true });
    }
    setBusy(false);
  };
  return (
    <dialog ref={dialog} onClose={props.onClose} aria-label={props.title}>
      <form onSubmit={(event) => void submit(event)}>
        <h2>{props.title}</h2>
        {props.children}
        <p role="status" class={answer.bad ? "answer bad" : "answer"}>
          {answer.bad ? answer.text : capitalised(answer.text)}
        </p>
        <footer>
          <button class="primary">{props.confirm}</button>
          {props.trial && <button data-trial="yes">Would it start?</button>}
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </footer>
      </form>
    </dialog>
  );
}

// A button that changes something, after asking.
export function Action(props: ActionProps): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button
        class={props.primary ? "primary" : undefined}
        aria-label={props.target && `${props.label} ${props.target}`}
        onClick={() => setOpen(true)}
      >
        {props.label}
      </button>
      {open && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

interface FieldProps {
  name: string;
  label: string;
  hint?: string;
  required?: boolean;
}

export function Field({ name, label, hint, required }: FieldProps): JSX.Element {
  return (
    <label class="field">
      {label}
      <input name={name} placeholder={hint} required={required} autocomplete="off" />
    </label>
  );
}

export function Tick({ name, label }: FieldProps): JSX.Element {
  return (
    <label class="tick">
      <input name={name} type="checkbox" /> {label}
    </label>
  );
}
