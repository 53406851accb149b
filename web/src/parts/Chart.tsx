import type { ReactElement } from "react";

import { counted, DAY_MS } from "../words";

export interface Steps {
  days: number;
  /** The last day of the last step. */
  until: string;
}

/** Reads over time. `behind` are drawn paler, and include the others. */
export function Bars(props: {
  trend: number[];
  behind?: number[];
  steps: Steps;
  isSmall?: boolean;
}): ReactElement {
  const { trend, steps, behind = [] } = props;
  const length = Math.max(trend.length, behind.length);
  const most = Math.max(1, ...trend, ...behind);
  const height = (reads = 0) => ({ height: reads ? `max(2px, ${(100 * reads) / most}%)` : 0 });
  const caption = (at: number) => {
    const end = new Date(Date.parse(steps.until) - (length - 1 - at) * steps.days * DAY_MS)
      .toISOString()
      .slice(0, 10);
    const all = behind.length ? `, ${behind[at]} with what it feeds` : "";
    return `${steps.days > 1 ? `${steps.days} days to ` : ""}${end}: ${counted(trend[at] ?? 0, "read")}${all}`;
  };
  return (
    <div
      className={props.isSmall ? "bars small" : "bars"}
      role="img"
      aria-label={`Reads over time: ${trend.join(", ") || "none"}`}
    >
      {Array.from({ length }, (_, at) => (
        <div key={at} title={caption(at)}>
          <i className="behind" style={height(behind[at])} />
          <i style={height(trend[at])} />
        </div>
      ))}
    </div>
  );
}
