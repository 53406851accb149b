import { CHART, MODELLING_KINDS } from "./bi";
import type { Cost, Reference } from "./data/types";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const TABLE_KINDS = ["model", "source", "seed", "snapshot", "table"];

export const DAY_MS = 86_400_000;

export const number = (count: number): string => count.toLocaleString("en");
export const compact = (count: number): string => COMPACT.format(count);
export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${number(count)} ${count === 1 ? noun : plural}`;
export const listed = (parts: (string | false | 0)[]): string =>
  new Intl.ListFormat("en-GB").format(parts.filter((it) => typeof it === "string"));
export const spoken = (word: string): string => word.replace(/[_-]/g, " ");
export const day = (time: string): string => time.slice(0, 10);
export const moment = (time: string): string => `${day(time)} ${time.slice(11, 16)} UTC`;
export const isChartOrDashboard = (kind: string): boolean => kind === "dashboard" || kind === CHART;
export const isBi = (kind: string): boolean =>
  MODELLING_KINDS.includes(kind) || isChartOrDashboard(kind);
export const partNoun = (kind: string): string =>
  kind === "dashboard" ? "tile" : isBi(kind) ? "field" : "column";
/** Ids and the labels of BI nodes start with their kind. */
export const kindOf = (id: string): string => id.slice(0, Math.max(id.indexOf("."), 0));
/** What `impact` can change. */
export const isTable = (kind: string): boolean => TABLE_KINDS.includes(kind);

/** For a node of which only the id is known: without its kind and, for dbt's, its package. */
export function shortName(id: string): string {
  const [kind = "", ...rest] = id.split(".");
  if (kind === "test") return rest[1] ?? id;
  if (["view", "explore", "derived_table"].includes(kind))
    return [kind, ...rest.slice(1)].join(".");
  if (isBi(kind) || rest.length === 0) return id;
  return rest.slice(kind === "table" || rest.length < 2 ? 0 : 1).join(".");
}

/** A BI node's label starts with its kind, which an icon already says. */
export function title(node: { kind: string; label: string; name?: string }): string {
  if (node.name && isChartOrDashboard(node.kind)) return node.name;
  const start = `${node.kind}.`;
  return isBi(node.kind) && node.label.startsWith(start)
    ? node.label.slice(start.length)
    : node.label;
}

/** Its label or, for a chart or a dashboard, its title. */
export function fullName({ id, label, name }: { id: string; label: string; name: string }): string {
  return isChartOrDashboard(kindOf(id)) ? name : label;
}

export const placeName = ({ id, column }: Reference): string =>
  [shortName(id), column].filter(Boolean).join(".");

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 5);
  return `${(count / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

/** Money counts first, then each measure. It sorts as text, so the numbers are padded. */
export function costOrder(cost: Cost | null): string | undefined {
  const amounts = cost && [cost.money, cost.credits, cost.bytes_billed, cost.slot_ms, cost.run_ms];
  return amounts?.map((it) => (it ?? 0).toFixed(6).padStart(28, "0")).join();
}

/** One word of a command for a POSIX shell. */
export const shellWord = (text: string): string =>
  /^[\w./:+@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
