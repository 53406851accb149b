import { useQuery } from "@tanstack/react-query";
import { PencilLine, X } from "lucide-react";
import { type ReactElement, useState } from "react";

import { askText, askWhole, quoted } from "../data/live";
import { useNode } from "../data/queries";
import { columnCalled, type Hit, type Impact as Answered } from "../data/types";
import { KindIcon } from "../parts/Badges";
import { type Choice, IconButton, Segmented, Select } from "../parts/Controls";
import { columnOfHit, SearchBox } from "../parts/SearchBox";
import { PageHead } from "../parts/Sections";
import { Empty, WhenLoaded } from "../parts/States";
import { Name } from "../parts/Text";
import { update, useRoute, type Values } from "../routing";
import { shortName } from "../words";
import { ImpactReport } from "./ImpactReport";

const CHANGES: Choice<string>[] = [
  ["drop", "Drop"],
  ["rename", "Rename"],
  ["retype", "Retype"],
  ["redefine", "Redefine", "Change what it holds"],
  ["rows", "Stop rows", "An event, or other rows, stop arriving"],
];
const NEEDS: Record<string, string> = {
  rename: "New name",
  retype: "New type",
  rows: "Rows that stop",
};
const EXAMPLES: Record<string, string> = {
  "Rows that stop": "event_name = 'upgrade'",
  "Key inside it": "Key inside it, such as plan",
};
/** The types of the columns that may have keys. */
const HAS_KEYS = /^$|json|variant|super|map|object|hstore/i;

function subjectOf(hit: Hit): Values {
  const isEvent = hit.value && !hit.key;
  const predicate = `${hit.column} = '${hit.value?.replaceAll("'", "''")}'`;
  return isEvent
    ? { model: hit.id, change: "rows", to: predicate }
    : { model: hit.id, column: columnOfHit(hit) };
}

function Entry(props: {
  label: string;
  value: string;
  isNeeded?: boolean;
  onSubmit: (text: string) => void;
}): ReactElement {
  const { label, value, isNeeded = false } = props;
  const [text, setText] = useState(value);
  return (
    <form
      className="controls"
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(text.trim());
      }}
    >
      <input
        autoFocus={isNeeded && !value}
        required={isNeeded}
        aria-label={label}
        placeholder={EXAMPLES[label] ?? label}
        spellCheck={false}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <button className={isNeeded ? "button primary" : "button"}>Check</button>
    </form>
  );
}

function Question({ model }: { model: string }): ReactElement {
  const { column, change: chosen, to } = useRoute().values;
  const changes = CHANGES.filter(([name]) => !NEEDS[name] || (name === "rows") === !column);
  const change = changes.find(([name]) => name === chosen)?.[0] ?? "drop";
  const [needed, card] = [NEEDS[change], useNode(model).data?.card];
  const parameters = { model: quoted(model), column, [change]: needed ? to : true };
  const query = useQuery({
    queryKey: ["impact", parameters],
    queryFn: () => askWhole<Answered>("impact", parameters),
    enabled: !needed || !!to,
  });
  const columns = (card?.columns.map((it) => it.name) ?? (column ? [column] : [])).map(
    (it): Choice<string> => [it, it],
  );
  const own = card && column ? columnCalled(card, column) : undefined;
  const holder = own ?? card?.columns.findLast((it) => column?.startsWith(`${it.name}.`));
  const [key, label] = [
    own || !holder ? "" : column!.slice(holder.name.length + 1),
    card?.label ?? shortName(model),
  ];
  return (
    <>
      <div className="controls">
        <span className="chip">
          <KindIcon kind={card?.kind ?? "model"} />
          <Name text={label} />
          <IconButton
            icon={X}
            label="Choose another"
            onClick={() => update({ model: null, column: null, to: null })}
          />
        </span>
        <Select
          label="Column"
          value={holder?.name ?? column ?? ""}
          choices={[["", "The whole table"], ...columns]}
          onChange={(it) => update({ column: it, to: null })}
        />
        {holder && (key || HAS_KEYS.test(holder.type ?? "")) && (
          <Entry
            key={column}
            label="Key inside it"
            value={key}
            onSubmit={(it) => update({ column: it ? `${holder.name}.${it}` : holder.name })}
          />
        )}
        <Segmented
          label="Change"
          value={change}
          choices={changes}
          onChange={(it) => update({ change: it, to: null })}
        />
        {needed && (
          <Entry
            key={`${change} ${to}`}
            label={needed}
            value={to ?? ""}
            isNeeded
            onSubmit={(it) => update({ to: it })}
          />
        )}
      </div>
      {needed && !to ? (
        <Empty icon={PencilLine} title={`Give the ${needed.toLowerCase()}`}>
          Nothing is changed. This only says what would happen.
        </Empty>
      ) : (
        <WhenLoaded query={query} doing="Resolving what depends on it">
          {(impact) => (
            <ImpactReport
              impact={impact}
              label={label}
              markdown={() => askText("impact", { ...parameters, format: "markdown" })}
            />
          )}
        </WhenLoaded>
      )}
    </>
  );
}

export function Impact(): ReactElement {
  const [{ values }, [text, setText]] = [useRoute(), useState("")];
  return (
    <div className="page narrow">
      <PageHead title="Impact">
        What a change would break, what it would silently alter, and whom to tell.
      </PageHead>
      {values.model ? (
        <Question model={values.model} />
      ) : (
        <SearchBox
          text={text}
          onText={setText}
          showsAlways
          filters="kind:column,key,value,model,source,seed,snapshot,table"
          placeholder="Which column, key, event or table would change?"
          onPick={(hit) => update(subjectOf(hit))}
        />
      )}
    </div>
  );
}
