import type * as Api from "../../generated/api";

export type * from "../../generated/api";

export type Entry = Pick<Api.NodeAnswer, "card" | "detail">;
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

/** What both the server and a static export can answer. */
export interface Source {
  overview(): Promise<Api.Overview>;
  search(text: string, limit: number): Promise<Api.Search>;
  node(id: string): Promise<Entry>;
  canvas(request: TraceRequest): Promise<Api.Canvas>;
  edges(request: TraceRequest): Promise<Api.Edge[]>;
  /** A static export has only the window that it was made with. */
  stale(days?: string | null): Promise<Api.Stale>;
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
