import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactElement, type ReactNode, useEffect, useRef } from "react";

import { keepPlace, keptPlace } from "../place";

const ROW_HEIGHT = 38;

export interface Heading<T> {
  name: string;
  /** As in `grid-template-columns`. */
  width: string;
  cell: (row: T) => ReactNode;
  /** Rows for which it is not known come last. */
  sortBy?: (row: T) => string | number | null | undefined;
  /** The first click puts the largest first. */
  isAmount?: boolean;
}

interface Props<T> {
  label: string;
  headings: Heading<T>[];
  rows: T[];
  /** A heading's name, with `-` before it for descending. */
  sort?: string | null;
  onSort?: (sort: string | null) => void;
  isChosen?: (row: T) => boolean;
  onChoose: (row: T) => void;
}

export function sorted<T>(rows: T[], headings: Heading<T>[], sort: string | null | undefined): T[] {
  const key = headings.find((it) => it.name === sort?.replace(/^-/, ""))?.sortBy;
  if (!key) return rows;
  const sign = sort?.startsWith("-") ? -1 : 1;
  const folded = (it: ReturnType<typeof key>) => (typeof it === "string" ? it.toLowerCase() : it);
  const order = <K,>(a: K, b: K) =>
    a == null || b == null
      ? Number(a == null) - Number(b == null)
      : sign * (a < b ? -1 : Number(a > b));
  const keyed = rows.map((row) => ({ row, key: folded(key(row)) }));
  return keyed.sort((a, b) => order(a.key, b.key)).map((it) => it.row);
}

function HeadingCell<T>({
  heading: { name, sortBy, isAmount },
  sort,
  onSort,
}: { heading: Heading<T> } & Pick<Props<T>, "sort" | "onSort">): ReactElement {
  const cycle = isAmount ? [`-${name}`, name, null] : [name, `-${name}`, null];
  const next = cycle[cycle.indexOf(sort ?? "") + 1] ?? null;
  const order = sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined;
  const Arrow = order && (order === "ascending" ? ArrowUp : ArrowDown);
  return (
    <div role="columnheader" aria-sort={order}>
      {sortBy && onSort ? (
        <button onClick={() => onSort(next)}>
          {name}
          {Arrow && <Arrow size={12} aria-hidden />}
        </button>
      ) : (
        name
      )}
    </div>
  );
}

/** It draws only the rows that are in view, so there may be any number. */
export function Table<T>({
  label,
  headings,
  rows,
  sort,
  onSort,
  isChosen,
  onChoose,
}: Props<T>): ReactElement {
  const [scroller, hasMoved] = [useRef<HTMLDivElement>(null), useRef(false)];
  const view = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });
  // Rows differ in height, so the place is kept as the first that is in view.
  const first = view.range?.startIndex;
  const { scrollToIndex, isScrolling } = view;
  const chosen = isChosen ? rows.findIndex(isChosen) : -1;
  useEffect(() => {
    const kept = keptPlace(label);
    if (kept) scrollToIndex(kept, { align: "start" });
  }, [label, scrollToIndex]);
  useEffect(() => {
    const { startIndex = 0, endIndex = 0 } = view.range ?? {};
    const from = keptPlace(label) ?? startIndex;
    if (chosen >= 0 && (chosen < from || chosen > from + endIndex - startIndex))
      view.scrollToIndex(chosen, { align: "center" });
  }, [chosen, label, view]);
  useEffect(() => {
    if (!isScrolling && first !== undefined && (first > 0 || hasMoved.current))
      keepPlace(label, first);
  }, [label, first, isScrolling, hasMoved]);
  const gridTemplateColumns = headings.map((it) => it.width).join(" ");
  const onKeyDown = (event: KeyboardEvent<HTMLElement>, row: T) => {
    const { nextElementSibling, previousElementSibling } = event.currentTarget;
    const neighbour = { ArrowDown: nextElementSibling, ArrowUp: previousElementSibling }[event.key];
    if (neighbour instanceof HTMLElement) {
      event.preventDefault();
      neighbour.focus();
    }
    if (event.key === "Enter" && event.target === event.currentTarget) onChoose(row);
  };
  return (
    <div
      className="table"
      role="table"
      aria-label={label}
      aria-rowcount={rows.length + 1}
      ref={scroller}
      onScroll={() => (hasMoved.current = true)}
    >
      <div className="table-head" role="row" style={{ gridTemplateColumns }}>
        {headings.map((it) => (
          <HeadingCell key={it.name} heading={it} sort={sort} onSort={onSort} />
        ))}
      </div>
      <div role="rowgroup" style={{ height: view.getTotalSize() }}>
        {view.getVirtualItems().map(({ index, start }) => {
          const row = rows[index]!;
          return (
            <div
              key={index}
              ref={view.measureElement}
              data-index={index}
              role="row"
              tabIndex={0}
              aria-rowindex={index + 2}
              aria-current={isChosen?.(row)}
              style={{
                gridTemplateColumns,
                minHeight: ROW_HEIGHT,
                transform: `translateY(${start}px)`,
              }}
              onKeyDown={(event) => onKeyDown(event, row)}
              onClick={(event) => (event.target as Element).closest("a") ?? onChoose(row)}
            >
              {headings.map((it) => (
                <div role="cell" key={it.name}>
                  {it.cell(row)}
                </div>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}
