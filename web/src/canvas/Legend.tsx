import type { ReactElement } from "react";

import type { Edge } from "../data/types";
import { update } from "../routing";
import { ROLES } from "./roles";

/** Each role that the trace has. A click hides or shows it. */
export function Legend({
  edges,
  hidden,
}: {
  edges: Edge[];
  hidden: string[];
}): ReactElement | null {
  const roles = Object.entries(ROLES).filter(([name]) => edges.some((it) => it.role === name));
  const toggle = (name: string) =>
    update({
      hide: (hidden.includes(name) ? hidden.filter((it) => it !== name) : [...hidden, name]).join(
        ",",
      ),
    });
  if (roles.length === 0) return null;
  return (
    <div className="legend floating" role="group" aria-label="Roles">
      {roles.map(([name, { meaning, dashes }]) => (
        <button
          key={name}
          title={meaning}
          aria-pressed={!hidden.includes(name)}
          onClick={() => toggle(name)}
        >
          <svg className={`wire ${name}`} width="24" height="8" aria-hidden>
            <path className="wire-line" d="M0,4h24" strokeDasharray={dashes} />
          </svg>
          {name}
        </button>
      ))}
    </div>
  );
}
