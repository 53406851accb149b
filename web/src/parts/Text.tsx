import { Info } from "lucide-react";
import { Fragment, type ReactElement } from "react";

import { inControlWords } from "../controlWords";
import type { Reference } from "../data/types";
import { traceHref } from "../routing";
import { shortName } from "../words";

/** The server's messages have names in backticks. */
export function Prose({ text }: { text: string }): ReactElement {
  return (
    <>
      {inControlWords(text)
        .split(/`([^`]+)`/)
        .map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
    </>
  );
}

export function sentence(clause: string): string {
  // "orders has no column" starts with a name, whose case is its own.
  const start = /^(?!it )\S+ has no /.test(clause)
    ? clause.charAt(0)
    : clause.charAt(0).toUpperCase();
  return start + clause.slice(1) + (/[.?!]$/.test(clause) ? "" : ".");
}

export function Notes({ notes }: { notes: string[] }): ReactElement | null {
  if (notes.length === 0) return null;
  return (
    <ul className="notes">
      {notes.map((note, at) => (
        <li key={at}>
          <Info size={14} aria-hidden />
          <span>
            <Prose text={note} />
          </span>
        </li>
      ))}
    </ul>
  );
}

/** Any part of a name may be what tells it apart, so a long one takes more lines and is never cut. */
export function Name({ text }: { text: string }): ReactElement {
  return (
    <span className="name">
      {text.split(/(?<=[_./])(?!_)/).map((part, at) => (
        <Fragment key={at}>
          {at > 0 && <wbr />}
          {part}
        </Fragment>
      ))}
    </span>
  );
}

export function PlaceName({ place, label }: { place: Reference; label?: string }): ReactElement {
  const name = label ?? shortName(place.id);
  return place.column ? (
    <span>
      <span className="faint">
        <Name text={`${name}.`} />
      </span>
      <wbr />
      <Name text={place.column} />
    </span>
  ) : (
    <Name text={name} />
  );
}

export function PlaceLink({ place, label }: { place: Reference; label?: string }): ReactElement {
  const title = [label ?? place.id, place.column].filter(Boolean).join(".");
  return (
    <a className="place" title={title} href={traceHref(place.id, place.column)}>
      <PlaceName place={place} label={label} />
    </a>
  );
}

export function FileName({
  file,
  line,
}: {
  file: string | null;
  line?: number | null;
}): ReactElement | null {
  return file ? (
    <span className="file">
      <Name text={file} />
      {line ? `:${line}` : ""}
    </span>
  ) : null;
}
