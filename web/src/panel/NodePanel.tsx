import { type ReactElement, useState } from "react";

import { select, type Selection, traceFrom } from "../canvas/view";
import { useNode } from "../data/queries";
import { columnCalled, type Entry, ofColumn } from "../data/types";
import { KindIcon, Marks, Reads } from "../parts/Badges";
import { type Choice, FilterInput, passesFilter, Segmented } from "../parts/Controls";
import { Some } from "../parts/Sections";
import { WhenLoaded } from "../parts/States";
import { Name, PlaceName } from "../parts/Text";
import { update, useRoute } from "../routing";
import { isBi, title } from "../words";
import { About } from "./About";
import { CodeTab } from "./CodeTab";
import { Panel } from "./Panel";

function Columns({ entry: { card, detail } }: { entry: Entry }): ReactElement {
  const [filter, setFilter] = useState("");
  const columns = card.columns.filter((it) =>
    passesFilter(filter, it.name, ofColumn(detail.descriptions, it.name)),
  );
  return (
    <div className="panel-body">
      <FilterInput label="Filter columns" value={filter} onChange={setFilter} />
      {columns.length === 0 && (
        <p className="faint">{filter ? "None matches." : "None is known."}</p>
      )}
      <Some name="columns" items={columns} first={200}>
        {({ name, type, state, broken, reads }) => (
          <button
            className="panel-row"
            title={ofColumn(detail.descriptions, name)}
            onClick={() => traceFrom({ id: card.id, column: name })}
          >
            <Name text={name} />
            <span className="clipped faint mono">{type?.toLowerCase()}</span>
            <Marks of={{ state, broken }} />
            <Reads reads={reads} />
          </button>
        )}
      </Some>
    </div>
  );
}

export function NodePanel({
  selection: { place: typed, from },
}: {
  selection: Selection;
}): ReactElement {
  const [{ tab }, query] = [useRoute().values, useNode(typed.id)];
  const card = query.data?.card;
  const place = {
    ...typed,
    column: (card && typed.column && columnCalled(card, typed.column)?.name) || typed.column,
  };
  const shown = tab === "code" || tab === "columns" ? tab : "about";
  const tabs: Choice<typeof shown>[] = isBi(card?.kind ?? "")
    ? [
        ["about", "About"],
        ["columns", card?.kind === "dashboard" ? "Tiles" : "Fields"],
        ["code", "Definition"],
      ]
    : [
        ["about", "About"],
        ["columns", "Columns"],
        ["code", "SQL"],
      ];
  const heading = (
    <>
      <KindIcon kind={card?.kind ?? ""} isColumn={place.column !== null} />
      <PlaceName place={place} label={card && title(card)} />
    </>
  );
  return (
    <Panel heading={heading} isWide={shown === "code"} onClose={() => select()}>
      <Segmented label="Tabs" value={shown} choices={tabs} onChange={(it) => update({ tab: it })} />
      <WhenLoaded query={query}>
        {(entry) =>
          ({
            about: <About entry={entry} place={place} />,
            columns: <Columns key={place.id} entry={entry} />,
            code: (
              <CodeTab
                key={JSON.stringify([place, from])}
                entry={entry}
                selection={{ place, from }}
              />
            ),
          })[shown]
        }
      </WhenLoaded>
    </Panel>
  );
}
