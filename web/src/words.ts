const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const LOOKER_KINDS = ["view", "derived_table", "explore", "dashboard", "look", "lookml_file"];
const TABLE_KINDS = ["model", "source", "seed", "snapshot", "table"];

export const DAY_MS = 86_400_000;

export const number = (count: number): string => count.toLocaleString("en");
export const compact = (count: number): string => COMPACT.format(count);
export const counted = (count: number, noun: string): string =>
  `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const spoken = (word: string): string => word.replace(/[_-]/g, " ");
export const day = (time: string): string => time.slice(0, 10);
export const moment = (time: string): string => `${day(time)} ${time.slice(11, 16)} UTC`;
export const isLooker = (kind: string): boolean => LOOKER_KINDS.includes(kind);
/** What `impact` can change. */
export const isTable = (kind: string): boolean => TABLE_KINDS.includes(kind);

/** For a node of which only the id is known: without its kind and, for dbt's, its package. */
export function shortName(id: string): string {
  const [kind = "", ...rest] = id.split(".");
  if (kind === "test") return rest[1] ?? id;
  if (["view", "explore", "derived_table"].includes(kind))
    return [kind, ...rest.slice(1)].join(".");
  if (isLooker(kind) || rest.length === 0) return id;
  return rest.slice(kind === "table" || rest.length < 2 ? 0 : 1).join(".");
}

/** A Looker node's label starts with its kind, which an icon already says. */
export function title(node: { kind: string; label: string; name?: string }): string {
  if (node.name && (node.kind === "dashboard" || node.kind === "look")) return node.name;
  const start = `${node.kind}.`;
  return isLooker(node.kind) && node.label.startsWith(start)
    ? node.label.slice(start.length)
    : node.label;
}

/** Its label or, for what Looker's API gave only a number, its title. */
export function fullName({ label, name }: { label: string; name: string }): string {
  return /^(dashboard|look)\./.test(label) && !label.endsWith(name) ? name : label;
}
