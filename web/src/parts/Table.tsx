import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactElement, type ReactNode, useRef } from "react";

const ROW_HEIGHT = 38;

export interface Heading<T> {
  name: string;
  /** As in `grid-template-columns`. */
  width: string;
  cell: (row: T) => ReactNode;
  sortBy?: (row: T) => string;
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
  const [sign, keyed] = [
    sort?.startsWith("-") ? -1 : 1,
    rows.map((row) => ({ row, key: key(row).toLowerCase() })),
  ];
  return keyed
    .sort((a, b) => sign * (a.key < b.key ? -1 : a.key > b.key ? 1 : 0))
    .map((it) => it.row);
}

function HeadingCell<T>({
  heading: { name, sortBy },
  sort,
  onSort,
}: { heading: Heading<T> } & Pick<Props<T>, "sort" | "onSort">): ReactElement {
  const [order, next, Arrow] =
    sort === name
      ? (["ascending", `-${name}`, ArrowUp] as const)
      : sort === `-${name}`
        ? (["descending", null, ArrowDown] as const)
        : ([undefined, name] as const);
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
  const scroller = useRef<HTMLDivElement>(null);
  const view = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });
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
              role="row"
              tabIndex={0}
              aria-rowindex={index + 2}
              aria-current={isChosen?.(row)}
              style={{
                gridTemplateColumns,
                height: ROW_HEIGHT,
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
