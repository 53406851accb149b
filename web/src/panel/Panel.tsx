import { X } from "lucide-react";
import { type ReactElement, type ReactNode, useEffect } from "react";

import { IconButton } from "../parts/Controls";

interface Props {
  heading: ReactNode;
  isWide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

export function Panel({ heading, isWide = false, onClose, children }: Props): ReactElement {
  useEffect(() => {
    const listen = ({ key, target }: KeyboardEvent) => {
      if (key === "Escape" && !(target as Element).closest("dialog, input")) onClose();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [onClose]);
  return (
    <aside className={isWide ? "panel wide" : "panel"} aria-label="Details">
      <header>
        <h2>{heading}</h2>
        <IconButton icon={X} label="Close" onClick={onClose} />
      </header>
      {children}
    </aside>
  );
}

export function Part({ title, children }: { title: string; children: ReactNode }): ReactElement {
  return (
    <section className="panel-part" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: [name: string, value: ReactNode][] }): ReactElement {
  return (
    <dl className="facts">
      {facts.map(([name, value]) =>
        value ? (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}
