import type { ReactElement } from "react";

import type { TracedCard, TraceRequest } from "../data/types";
import { KindIcon } from "../parts/Badges";
import { type Choice, Segmented, Select } from "../parts/Controls";
import { Name } from "../parts/Text";
import { update } from "../routing";
import { counted, shortName, title } from "../words";
import { traceFrom } from "./view";

const DEPTHS = [1, 2, 3, 5, 8];

export function Toolbar({
  request,
  start,
  isTable,
}: {
  request: TraceRequest;
  start?: TracedCard;
  isTable: boolean;
}): ReactElement {
  const { id, column, direction, depth, follow } = request;
  const depths = [...new Set([...DEPTHS, depth ?? 1])]
    .sort((a, b) => a - b)
    .map((it): Choice<string> => [String(it), counted(it, "step")]);
  return (
    <div className="toolbar">
      <h1>
        <KindIcon kind={start?.kind ?? id.split(".")[0] ?? ""} />
        <button
          className="link"
          title="Trace the whole node"
          onClick={() => traceFrom({ id, column: null })}
        >
          <Name text={start ? title(start) : shortName(id)} />
        </button>
        {column && (
          <>
            <span className="faint">/</span>
            <Name text={column} />
          </>
        )}
      </h1>
      <Segmented
        label="Direction"
        value={direction}
        onChange={(it) => update({ direction: it })}
        choices={[
          ["up", "Upstream"],
          ["both", "Both"],
          ["down", "Downstream"],
        ]}
      />
      <Select
        label="Depth"
        value={String(depth ?? "all")}
        onChange={(it) => update({ depth: it })}
        choices={[...depths, ["all", "All the way"]]}
      />
      <Select
        label="Follow"
        value={follow}
        onChange={(it) => update({ follow: it })}
        choices={[
          ["direct", "Follow values only"],
          ["indirect", "Follow values and conditions"],
          ["rows", "Follow rows too"],
        ]}
      />
      <Segmented
        label="View"
        value={isTable ? "table" : "canvas"}
        onChange={(it) => update({ view: it === "table" ? it : null })}
        choices={[
          ["canvas", "Canvas"],
          ["table", "Table"],
        ]}
      />
    </div>
  );
}
