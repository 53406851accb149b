// What the lineage page shows, as its URL says.
import { useMemo } from "react";

import type { Edge, Reference, TraceRequest } from "../data/types";
import { currentValues, update, useRoute, type Values } from "../routing";
import { isChartOrDashboard, kindOf } from "../words";

const DEPTH_OF_MODELS = 2;
const DIRECTIONS = ["both", "up", "down"] as const;

export interface Selection {
  place: Reference;
  /** The other end, if it is an edge into `place`. */
  from?: Reference;
}

export function requestOf(id: string, values: Values): TraceRequest {
  const column = values.column || undefined;
  // Nothing is downstream of these.
  const isEnd = isChartOrDashboard(kindOf(id)) || kindOf(id) === "exposure";
  const typed = Math.floor(Number(values.depth));
  const depth =
    typed > 0
      ? Math.min(typed, 999)
      : values.depth === "all" || column || isEnd
        ? undefined
        : DEPTH_OF_MODELS;
  const direction = DIRECTIONS.find((it) => it === values.direction) ?? (isEnd ? "up" : "both");
  const follow =
    values.follow === "direct" || values.follow === "rows" ? values.follow : "indirect";
  return { id, column, depth, direction, follow };
}

export function selectionOf({ node, field, from, fromField }: Values): Selection | undefined {
  if (!node) return undefined;
  return {
    place: { id: node, column: field ?? null },
    from: from ? { id: from, column: fromField ?? null } : undefined,
  };
}

function valuesOf(selection?: Selection): Values {
  const { place, from } = selection ?? {};
  return {
    node: place?.id,
    field: place?.column,
    from: from?.id,
    fromField: from?.column,
    tab: from && "code",
    file: null,
    line: null,
  };
}

export function select(selection?: Selection): void {
  update(valuesOf(selection));
}

export function selectEdge({ from, to }: Edge): void {
  select({ place: to, from });
}

/** What narrowed the last trace could leave this one empty, so none of it carries over. */
export function traceFrom(place: Reference): void {
  const cleared = Object.fromEntries(Object.keys(currentValues()).map((it) => [it, null]));
  const { view } = currentValues();
  update({ ...cleared, ...valuesOf({ place }), model: place.id, column: place.column, view });
}

/** The lists of cards in the URL: those whose columns are open, whose keys are shown, and that are unfolded. */
export type Toggle = "open" | "keys" | "unfold";

const listOf = (text?: string | null) => text?.split("|") ?? [];

export function useToggled(what: Toggle): string[] {
  const text = useRoute().values[what];
  return useMemo(() => listOf(text), [text]);
}

export function toggle(what: Toggle, ids: string[]): void {
  const known = listOf(currentValues()[what]);
  const next = [
    ...known.filter((it) => !ids.includes(it)),
    ...ids.filter((it) => !known.includes(it)),
  ];
  update({ [what]: next.join("|") }, "replace");
}

export const isSame = (a: Reference, b?: Reference): boolean =>
  a.id === b?.id && a.column === b.column;
export const isSelected = (edge: Edge, selection?: Selection): boolean =>
  isSame(edge.from, selection?.from) && isSame(edge.to, selection?.place);
