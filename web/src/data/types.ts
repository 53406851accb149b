import type * as Api from "../../generated/api";

export type * from "../../generated/api";

export type Entry = Pick<Api.NodeAnswer, "card" | "detail">;
export type Walk = Pick<Api.Trace, "nodes" | "edges">;
export type Follow = "direct" | "indirect" | "rows";
export type Direction = "both" | "up" | "down";

export interface TraceRequest {
  id: string;
  column?: string;
  direction: Direction;
  /** In models. Absent for no limit. */
  depth?: number;
  follow: Follow;
}

export type StaleWindow = { days?: string | null; as_of?: string | null };

/** What both the server and a static export can answer. */
export interface Source {
  overview(): Promise<Api.Overview>;
  search(text: string, limit: number): Promise<Api.Search>;
  node(id: string): Promise<Entry>;
  canvas(request: TraceRequest): Promise<Api.Canvas>;
  walk(request: TraceRequest): Promise<Walk>;
  catalog(): Promise<Api.Catalog>;
  /** A static export has only the window that it was made with. */
  stale(window: StaleWindow): Promise<Api.Stale>;
  staleAs(format: "csv" | "markdown", window: StaleWindow): Promise<string>;
  broken(): Promise<Api.Broken>;
  check(): Promise<Api.Check>;
}

export class Refusal extends Error {
  constructor(
    readonly code: Api.ErrorCode | "unreachable",
    message: string,
    readonly suggestions: string[] = [],
  ) {
    super(message);
  }
}

/** A column may be called `constructor`, which every object seems to have. */
export function ofColumn<T>(byColumn: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(byColumn, name) ? byColumn[name] : undefined;
}

/** The one that is spelled so, or else one that differs only in case. */
export function columnCalled({ columns }: Api.Card, typed: string): Api.CardColumn | undefined {
  return (
    columns.find((it) => it.name === typed) ??
    columns.find((it) => it.name.toLowerCase() === typed.toLowerCase())
  );
}
