import { X } from "lucide-react";
import { type ReactElement, type ReactNode, useEffect, useRef } from "react";

import { IconButton } from "../parts/Controls";

interface Props {
  heading: ReactNode;
  isWide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

const panelElement = () => document.querySelector<HTMLElement>(".panel");

/** P goes to the panel from anywhere on its page. `open` may first open one. */
export function usePanelKey(open?: () => void): void {
  useEffect(() => {
    const listen = ({ key, target, ctrlKey, metaKey, altKey }: KeyboardEvent) => {
      if (
        key !== "p" ||
        ctrlKey ||
        metaKey ||
        altKey ||
        (target as Element).closest("dialog, input, select")
      )
        return;
      open?.();
      requestAnimationFrame(() => panelElement()?.focus());
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [open]);
}

export function Panel({ heading, isWide = false, onClose, children }: Props): ReactElement {
  const cameFrom = useRef<HTMLElement>(null);
  const close = () => {
    const back = cameFrom.current?.isConnected ? cameFrom.current : document.getElementById("main");
    if (panelElement()?.contains(document.activeElement)) back?.focus();
    onClose();
  };
  useEffect(() => {
    const listen = ({ key, target }: KeyboardEvent) => {
      if (key === "Escape" && !(target as Element).closest("dialog, input")) close();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
  return (
    <aside
      className={isWide ? "panel wide" : "panel"}
      aria-label="Details"
      aria-keyshortcuts="P"
      tabIndex={-1}
      onFocus={({ currentTarget, relatedTarget }) => {
        if (!currentTarget.contains(relatedTarget))
          cameFrom.current = relatedTarget as HTMLElement | null;
      }}
    >
      <header>
        <h2>{heading}</h2>
        <kbd title="This key comes here, and Escape goes back">P</kbd>
        <IconButton icon={X} label="Close" onClick={close} />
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
