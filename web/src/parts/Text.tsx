import { Info } from "lucide-react";
import type { ReactElement } from "react";

import type { Reference } from "../data/types";
import { traceHref } from "../routing";
import { shortName } from "../words";

/** In characters. */
const KEPT_END = 12;

/** The server's messages have names in backticks. */
export function Prose({ text }: { text: string }): ReactElement {
  return (
    <>{text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>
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

/** Long names mostly differ at their ends, so it is the middle that gives way. */
export function Squeezed({ text }: { text: string }): ReactElement {
  const letters = [...text];
  const cut = Math.max(0, letters.length - KEPT_END);
  return (
    <span className="squeezed">
      <span className="clipped">{letters.slice(0, cut).join("")}</span>
      <span>{letters.slice(cut).join("")}</span>
    </span>
  );
}

export function PlaceName({ place, label }: { place: Reference; label?: string }): ReactElement {
  const name = label ?? shortName(place.id);
  return place.column ? (
    <>
      <span className="faint holder">{name}.</span>
      <span>{place.column}</span>
    </>
  ) : (
    <span>{name}</span>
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
      {file.split(/(?<=\/)/).map((part, at) => (
        <span key={at}>
          {part}
          <wbr />
        </span>
      ))}
      {line ? `:${line}` : ""}
    </span>
  ) : null;
}
