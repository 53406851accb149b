import type { Detail, Reference, Use } from "../data/types";

/** A use of a struct is one of its fields too, and the other way round. */
function overlaps(a: string | null, b: string | null): boolean {
  return a === b || (a !== null && b !== null && (a.startsWith(`${b}.`) || b.startsWith(`${a}.`)));
}

/** Those behind an edge into the node or, with no `from`, all that give it this column. */
export function usesBehind(detail: Detail, column: string | null, from?: Reference): Use[] {
  if (!from) return column === null ? [] : detail.uses.filter((it) => overlaps(it.to, column));
  const uses = detail.uses.filter((it) => it.from.id === from.id);
  return from.column === null
    ? uses
    : uses.filter((it) => overlaps(it.from.column, from.column) && overlaps(it.to, column));
}
