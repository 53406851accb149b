// One step from a column, seeing through structs, as crates/graph/src/column_uses.rs takes it.
import { type Entry, type Parent, type Reference, Refusal, type Use } from "../types";

/** A use as it bears on one column: its ends are narrowed to the fields concerned. */
export interface ColumnUse {
  use: Use;
  from: Reference;
  to: Reference;
  uncertain: boolean;
}

export interface Link {
  parent: string;
  child: string;
  dependency: Parent;
}

function addTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

export const keyOf = ({ id, column }: Reference): string => `${id}\0${column ?? ""}`;

export class Graph {
  private readonly byId: Map<string, Entry>;
  private readonly childLinks = new Map<string, Link[]>();

  constructor(readonly entries: Entry[]) {
    this.byId = new Map(entries.map((it) => [it.card.id, it]));
    for (const { card } of entries.filter((it) => it.card.kind !== "test")) {
      this.parents(card.id).forEach((link) => addTo(this.childLinks, link.parent, link));
    }
  }

  entry(id: string): Entry {
    const found = this.byId.get(id);
    if (!found) throw new Refusal("unknown-name", `this export has no node \`${id}\``);
    return found;
  }

  /** By its id or, as in a link that someone typed, its label. */
  called(name: string): Entry {
    return (
      this.byId.get(name) ?? this.entries.find((it) => it.card.label === name) ?? this.entry(name)
    );
  }

  parents(child: string): Link[] {
    const known = this.entry(child).detail.parents.filter((it) => this.byId.has(it.id));
    return known.map((dependency) => ({ parent: dependency.id, child, dependency }));
  }

  children(parent: string): Link[] {
    return this.childLinks.get(parent) ?? [];
  }

  usesBy(id: string): ColumnUse[] {
    const whole = (use: Use) => ({
      use,
      from: use.from,
      to: { id, column: use.to },
      uncertain: use.uncertain,
    });
    return this.entry(id).detail.uses.map(whole);
  }

  usesOfNode(id: string): ColumnUse[] {
    return this.children(id).flatMap((link) =>
      this.usesBy(link.child).filter((it) => it.from.id === id),
    );
  }

  sourcesOf(place: Reference): ColumnUse[] {
    return this.overlapping(place, this.usesBy(place.id), "to", "from");
  }

  usesOf(place: Reference): ColumnUse[] {
    return this.overlapping(place, this.usesOfNode(place.id), "from", "to");
  }

  private overlapping(
    place: Reference,
    uses: ColumnUse[],
    near: "from" | "to",
    far: "from" | "to",
  ): ColumnUse[] {
    return uses.flatMap((used) => {
      const end = used[near];
      if (end.column === place.column || this.isInside(end, place)) return [used];
      if (!this.isInside(place, end)) return [];
      const [narrowed, isInDoubt] = this.narrow(
        used.use,
        used[far],
        place.column!.slice(end.column!.length),
      );
      return [{ ...used, [near]: place, [far]: narrowed, uncertain: used.uncertain || isInDoubt }];
    });
  }

  /** A column whose own name has a dot is no field. */
  private isInside(inner: Reference, outer: Reference): boolean {
    if (outer.column === null || !inner.column?.startsWith(`${outer.column}.`)) return false;
    return this.entry(inner.id).card.columns.some(
      (it) => it.name === inner.column && it.parent !== null,
    );
  }

  private narrow(use: Use, end: Reference, path: string): [Reference, boolean] {
    if (!use.fieldwise || end.column === null) return [end, false];
    const fields = this.entry(end.id).card.columns.filter((it) => it.parent !== null);
    let column = end.column;
    for (const name of path.split(".").slice(1)) {
      const wanted = `${column}.${name}`;
      const field =
        fields.find((it) => it.name === wanted) ??
        fields.find((it) => it.name.toLowerCase() === wanted.toLowerCase());
      if (!field)
        return [{ id: end.id, column }, fields.some((it) => it.name.startsWith(`${column}.`))];
      column = field.name;
    }
    return [{ id: end.id, column }, false];
  }
}
