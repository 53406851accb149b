import type { ReactElement } from "react";

import type { Blocker } from "../data/types";
import { Prose } from "../parts/Text";
import { counted } from "../words";

/** What keeps findings from a verdict, and what clears it. */
export function Blockers({
  blockers,
  hasCounts = false,
}: {
  blockers: Blocker[];
  hasCounts?: boolean;
}): ReactElement | null {
  if (blockers.length === 0) return null;
  return (
    <details className="blockers warn" open tabIndex={0}>
      <summary>What stands in the way</summary>
      <ul>
        {blockers.map((it) => (
          <li key={it.cause}>
            {hasCounts && <b>{counted(it.findings, "finding")}</b>}
            <p>
              <Prose text={it.summary} />{" "}
              <span className="faint">
                <Prose text={it.remedy} />
              </span>
            </p>
          </li>
        ))}
      </ul>
    </details>
  );
}
