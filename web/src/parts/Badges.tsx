import {
  Box,
  Camera,
  ChartColumn,
  Columns3,
  Compass,
  Database,
  Eye,
  FileCode,
  FlaskConical,
  Gauge,
  LayoutDashboard,
  type LucideIcon,
  Megaphone,
  Sheet,
  Table2,
} from "lucide-react";
import type { ReactElement } from "react";

import { CHART, DATASET, MODELLING_KINDS } from "../bi";
import type { Inherited } from "../data/types";
import { compact, counted, spoken } from "../words";

const ICONS: Record<string, LucideIcon> = {
  model: Box,
  source: Database,
  seed: Sheet,
  snapshot: Camera,
  table: Table2,
  test: FlaskConical,
  exposure: Megaphone,
  metric: Gauge,
  semantic_model: Gauge,
  saved_query: Gauge,
  [DATASET]: Eye,
  derived_table: Table2,
  explore: Compass,
  dashboard: LayoutDashboard,
  [CHART]: ChartColumn,
};

/** dbt's kinds that use tables and build none. */
export const CONSUMERS = [
  "exposure",
  "metric",
  "semantic_model",
  "saved_query",
  "operation",
  "other",
];

export type Family = "model" | "source" | "dataset" | "dashboard";

/** Kinds of one family share a colour. */
export function familyOf(kind: string): Family {
  if (["source", "seed", "table"].includes(kind)) return "source";
  if (MODELLING_KINDS.includes(kind)) return "dataset";
  return ["dashboard", CHART, ...CONSUMERS].includes(kind) ? "dashboard" : "model";
}

export function KindIcon({
  kind,
  isColumn = false,
}: {
  kind: string;
  isColumn?: boolean;
}): ReactElement {
  const Icon = isColumn ? Columns3 : (ICONS[kind] ?? FileCode);
  return (
    <span className={`kind ${familyOf(kind)}`} title={spoken(kind)}>
      <Icon size={14} aria-hidden />
    </span>
  );
}

/** A tone, and what the word means. */
const WORDS: Record<string, [string, string]> = {
  unused: ["warn", "Nobody in the logs needed it in the window"],
  unknown: ["plain", "There is not enough evidence to say"],
  star_only: ["info", "It is read, but only through SELECT *"],
  used: ["good", "Someone needed it in the window"],
  partial: ["warn", "Some of its names could not be bound"],
  opaque: ["bad", "It has no SQL that can be read"],
  breaks: ["bad", "It fails"],
  reshaped: ["purple", "It still builds, with other columns"],
  values: ["info", "It has the same columns, with other values"],
  rows: ["teal", "It has the same columns, with other rows"],
  blocked: ["warn", "It depends on something that breaks"],
  broken: ["bad", "It refers to something that is not there"],
  waits: ["purple", "Another owner must first remove what it feeds"],
  error: ["bad", ""],
  warning: ["warn", ""],
  breaking: ["bad", "A column was removed, renamed, retyped or redefined, or the rows may change"],
  removed: ["bad", ""],
  renamed: ["purple", ""],
  "forward-only": ["warn", "It is altered in place, and not backfilled"],
  added: ["good", ""],
  "non-breaking": ["good", "Columns were only added"],
};

export function Badge({
  word,
  count,
}: {
  word: string | null;
  count?: number;
}): ReactElement | null {
  if (!word || word === "resolved") return null;
  const [tone, meaning] = WORDS[word] ?? ["plain", ""];
  return (
    <span className={`badge ${tone}`} title={meaning}>
      {count !== undefined && `${count} `}
      {word.replace("_", " ")}
    </span>
  );
}

/** What is wrong with a node or a column, if anything. */
export function Marks({ of }: { of: { state: string | null; broken: boolean } }): ReactElement {
  return <Badge word={of.broken ? "broken" : of.state} />;
}

export function Reads({ reads }: { reads: number }): ReactElement | null {
  if (reads === 0) return null;
  return (
    <span className="reads" title={`${counted(reads, "read")} in the window`}>
      <Eye size={11} role="img" aria-label="reads" />
      {compact(reads)}
    </span>
  );
}

export function Tags({ tags }: { tags: string[] }): ReactElement {
  return (
    <>
      {tags.map((tag) => (
        <span className="badge tag" key={tag}>
          {tag}
        </span>
      ))}
    </>
  );
}

const FORMS: Record<string, string> = {
  plain: "It has values of",
  unknown: "It may have values of",
  aggregated: "It has only aggregates of",
  hashed: "It has only hashes of",
};

/** The tags of the columns whose values reach something. */
export function InheritedTags({ tags }: { tags: Inherited[] }): ReactElement {
  return (
    <>
      {tags.map(({ tag, form }) => (
        <span
          className={`badge tag inherited ${form}`}
          key={tag}
          title={`${FORMS[form]} a column tagged ${tag}`}
        >
          {tag}
          {form === "unknown" && "?"}
        </span>
      ))}
    </>
  );
}
