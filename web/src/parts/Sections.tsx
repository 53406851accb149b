import type { ReactElement, ReactNode } from "react";

import type { Location, Reader } from "../data/types";
import { grouped } from "../canvas/picture";
import { useKeptCount } from "../place";
import { counted, day, number } from "../words";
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
  name,
  items,
  first = FIRST_SHOWN,
  children,
}: {
  /** How many are shown is kept under this name. */
  name: string;
  items: T[];
  first?: number;
  children: (item: T) => ReactNode;
}): ReactElement {
  const [shown, setShown] = useKeptCount(name, first);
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
      <Some name={props.title} items={props.items}>
        {props.children}
      </Some>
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

/** Each person once, however many tools they use, so that the counts are those of the verdict. */
export function Readers({ users }: { users: Reader[] }): ReactElement {
  const people = [...grouped(users, (it) => it.user).values()];
  const breaks = (uses: Reader[]) => uses.some((it) => it.effect === "breaks");
  const person = (uses: Reader[]) => (
    <>
      <strong className="name">{uses[0]!.user || "(not logged)"}</strong>
      {uses.map(({ effect, tool, documents, titles, reads, last_read }, at) => (
        <div className="entry-head" key={at}>
          <Badge word={effect} />
          <span className="faint name">
            {tool || "an unknown tool"}
            {documents.length > 0 && `: ${documents.map((id, at) => titles[at] ?? id).join(", ")}`}
          </span>
          <span className="aside">
            {counted(reads, "read")}, last on {day(last_read)}
          </span>
        </div>
      ))}
    </>
  );
  const others = people.filter((it) => !breaks(it));
  return (
    <>
      <Section title="Readers whose queries break" items={people.filter(breaks)}>
        {person}
      </Section>
      <Section title={others.length < people.length ? "Other readers" : "Readers"} items={others}>
        {person}
      </Section>
    </>
  );
}
