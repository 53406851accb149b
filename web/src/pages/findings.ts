// The stale report as one list of rows.
import { FINDINGS_KEY } from "../bi";
import type { Finding, Stale, StarOnly } from "../data/types";
import { counted, isBi, kindOf, listed, number } from "../words";

export interface Row extends Finding {
  list: "models" | "columns" | typeof FINDINGS_KEY;
  /** The other owners who must first remove what it feeds. */
  waitsFor: string[];
  /** It is a column of an unused model, and goes with that. */
  goesWithModel: boolean;
}

const NOTHING = {
  cause: null,
  cost: null,
  builds: null,
  ignored_read: null,
  blocked_by: [],
  feeds: [],
  tests: [],
  dead_references: [],
  lookml: [],
};

function ofStar({ id, column, label, owner, file, last_read, user }: StarOnly): Finding {
  const reason = "It is read, but only through SELECT *. Ask the reader before you delete it.";
  return {
    ...NOTHING,
    id,
    column,
    label,
    name: label,
    owner,
    file,
    last_read,
    last_reader: user,
    kind: kindOf(id),
    state: "star_only",
    reason,
  };
}

export function rowsOf(report: Stale): Row[] {
  const lists = {
    models: report.models,
    columns: [...report.columns, ...report.star_only.map(ofStar)],
    [FINDINGS_KEY]: report[FINDINGS_KEY],
  };
  const [byPlace, going] = [
    new Map<string, Row>(),
    new Set(report.models.flatMap((it) => (it.state === "unused" ? it.id : []))),
  ];
  const rows = Object.entries(lists).flatMap(([list, findings]) =>
    findings.map((it): Row => ({
      ...it,
      list: list as Row["list"],
      waitsFor: [],
      goesWithModel: list === "columns" && going.has(it.id),
    })),
  );
  // Each list has a finding after those that it feeds, so one pass finds every owner on the way.
  for (const row of rows.filter((it) => it.state === "unused" && !isBi(kindOf(it.id)))) {
    const fed = row.feeds.flatMap(
      ({ id, column }) => byPlace.get(`${id}\0${column}`) ?? byPlace.get(`${id}\0null`) ?? [],
    );
    const owners = fed.flatMap((it) => [it.owner ?? "nobody", ...it.waitsFor]);
    row.waitsFor = [...new Set(owners)].filter((it) => it !== (row.owner ?? "nobody"));
    byPlace.set(`${row.id}\0${row.column ?? null}`, row);
  }
  return rows;
}

/** The home page and the Stale page count alike. Seeds and sources are among the `models`. */
export function byKind(columns: number, models: number, inBi: number): string {
  return listed([
    columns && counted(columns, "column"),
    models && counted(models, "table"),
    inBi && `${number(inBi)} in BI tools`,
  ]);
}
