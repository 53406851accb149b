import { type ReactElement, type ReactNode, useState } from "react";

import type { Location, Reader } from "../data/types";
import { day, number } from "../words";
import { Badge } from "./Badges";
import { FileName } from "./Text";

const FIRST_SHOWN = 30;
const MORE_SHOWN = 200;

export function PageHead({
  title,
  children,
}: {
  title: string;
  children: ReactNode;
}): ReactElement {
  return (
    <header className="page-head">
      <h1>{title}</h1>
      <p className="faint">{children}</p>
    </header>
  );
}

/** The first of a list, and a button for more. */
export function Some<T>({
  items,
  first = FIRST_SHOWN,
  children,
}: {
  items: T[];
  first?: number;
  children: (item: T) => ReactNode;
}): ReactElement {
  const [shown, setShown] = useState(first);
  return (
    <ul className="entries">
      {items.slice(0, shown).map((item, at) => (
        <li key={at}>{children(item)}</li>
      ))}
      {items.length > shown && (
        <li className="more">
          <button className="link" onClick={() => setShown(shown + MORE_SHOWN)}>
            Show more ({number(items.length - shown)} left)
          </button>
        </li>
      )}
    </ul>
  );
}

export function Section<T>(props: {
  title: string;
  items: T[];
  children: (item: T) => ReactNode;
}): ReactElement | null {
  if (props.items.length === 0) return null;
  return (
    <section className="box" aria-label={props.title}>
      <h2>
        {props.title} <span className="count">{number(props.items.length)}</span>
      </h2>
      <Some items={props.items}>{props.children}</Some>
    </section>
  );
}

export function Excerpt({
  file,
  line,
  children,
}: {
  file: string | null;
  line: number | null;
  children?: ReactNode;
}): ReactElement | null {
  if (!file && !children) return null;
  return (
    <div className="excerpt">
      <FileName file={file} line={line} />
      {children && <pre>{children}</pre>}
    </div>
  );
}

export function Place({ location }: { location: Location }): ReactElement {
  return (
    <Excerpt file={location.path ?? location.file} line={location.line}>
      {location.sql?.trim()}
    </Excerpt>
  );
}

export function Readers({ users }: { users: Reader[] }): ReactElement {
  return (
    <Section title="Readers" items={users}>
      {(it) => (
        <div className="entry-head">
          <Badge word={it.effect} />
          <strong>{it.user || "(not logged)"}</strong>
          <span className="faint">{it.tool}</span>
          <span className="aside">
            {number(it.reads)} {it.reads === 1 ? "read" : "reads"}, last on {day(it.last_read)}
          </span>
        </div>
      )}
    </Section>
  );
}
