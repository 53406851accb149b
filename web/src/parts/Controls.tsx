import type { LucideIcon } from "lucide-react";
import type { ReactElement } from "react";

export function Logo(): ReactElement {
  return (
    <svg className="logo" viewBox="0 0 32 32" aria-hidden>
      <rect width="32" height="32" rx="8" />
      <path d="M8 16c9 0 7-7 16-7M8 16c9 0 7 7 16 7" />
    </svg>
  );
}

export function IconButton({
  icon: Icon,
  label,
  onClick,
}: {
  icon: LucideIcon;
  label: string;
  onClick: () => void;
}): ReactElement {
  return (
    <button
      type="button"
      className="icon-button"
      aria-label={label}
      title={label}
      onClick={onClick}
    >
      <Icon size={16} aria-hidden />
    </button>
  );
}

export type Choice<T> = [value: T, label: string, hint?: string];

export function Segmented<T extends string>(props: {
  label: string;
  value: T;
  choices: Choice<T>[];
  onChange: (value: T) => void;
}): ReactElement {
  return (
    <div className="segmented" role="group" aria-label={props.label}>
      {props.choices.map(([value, label, hint]) => (
        <button
          type="button"
          key={value}
          title={hint}
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function Select(props: {
  label: string;
  value: string;
  choices: Choice<string>[];
  onChange: (value: string) => void;
}): ReactElement {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    >
      {props.choices.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function FilterInput(props: {
  label: string;
  value: string;
  onChange: (value: string) => void;
}): ReactElement {
  return (
    <input
      type="search"
      className="filter"
      aria-label={props.label}
      placeholder={props.label}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    />
  );
}

/** Whether every word that was typed is somewhere in these. */
export function passesFilter(
  typed: string | null | undefined,
  ...texts: (string | null | undefined)[]
): boolean {
  if (!typed) return true;
  const all = texts.join(" ").toLowerCase();
  return typed
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/** A choice among the values that some rows have. With none, it is left out. */
export function Facet(props: {
  label: string;
  value?: string | null;
  values: (string | null | undefined)[];
  name?: (value: string) => string;
  onChange: (value: string) => void;
}): ReactElement | null {
  const { label, value, name = String } = props;
  const known = [...new Set([value, ...props.values].flatMap((it) => it || []))];
  const choices = known
    .map((it): Choice<string> => [it, name(it)])
    .sort((a, b) => a[1].localeCompare(b[1]));
  return known.length ? (
    <Select
      label={label}
      value={value ?? ""}
      choices={[["", `Any ${label.toLowerCase()}`], ...choices]}
      onChange={props.onChange}
    />
  ) : null;
}
