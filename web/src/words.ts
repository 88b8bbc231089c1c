import type { ByClass, GpuClass } from "./types";

export const classes: Record<GpuClass, string> = {
  busy: "A job is running there",
  starting: "Its job is not ready yet",
  idle: "A job has it and does not use it",
  held: "Kept for a waiting job or a reservation",
  stranded: "Free, but no waiting job can use it",
  free: "Nobody is asking for it",
  unavailable: "Out of service",
};
export const classNames = Object.keys(classes) as GpuClass[];

export function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

export function amountOf(amounts: ByClass, name: GpuClass): number {
  return name === "stranded" ? sum(Object.values(amounts.stranded)) : amounts[name];
}

const formats = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en", { maximumFractionDigits: digits }),
);

// What is missing shows as a dash, and what is merely small does not show as zero.
export function number(value: number | null | undefined, unit = ""): string {
  if (value === null || value === undefined) return "–";
  if (value > 0 && value < 0.005) return `<0.01${unit}`;
  const digits = Number(value < 100) + Number(value < 10);
  return `${formats[digits]?.format(value) ?? value}${unit}`;
}

export function percent(part: number, whole: number): string {
  return whole > 0 ? `${((100 * part) / whole).toFixed(1).replace(/\.0$/, "")}%` : "–";
}

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

// In its two largest units: "2h 30m".
export function duration(seconds: number | null | undefined): string {
  if (seconds === null || seconds === undefined) return "–";
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  const whole = Math.round(seconds);
  const amounts = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(
    Math.floor,
  );
  const first = amounts.findIndex((amount) => amount > 0);
  return [first, first + 1]
    .filter((unit) => amounts[unit])
    .map((unit) => `${amounts[unit]}${"dhms"[unit]}`)
    .join(" ");
}

export function dateTime(time: string | number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// A job's setting, whatever its type.
export function setting(value: unknown): string {
  if (Array.isArray(value)) return value.map(setting).join(" ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .map(([key, item]) => `${key}=${setting(item)}`)
    .join(", ");
}
