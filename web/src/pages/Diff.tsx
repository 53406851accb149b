import { useQuery } from "@tanstack/react-query";
import { ArrowRight, History } from "lucide-react";
import type { ReactElement } from "react";

import { askWhole } from "../data/live";
import type { Change, Diff as Compared, Rebuild, Snapshot, Snapshots } from "../data/types";
import { Badge, KindIcon } from "../parts/Badges";
import { type Choice, Select } from "../parts/Controls";
import { Command } from "../parts/Copying";
import { Excerpt, PageHead, Place, Readers, Section } from "../parts/Sections";
import { Empty, WhenLoaded } from "../parts/States";
import { Name, Notes, PlaceLink, Prose, sentence } from "../parts/Text";
import { update, useRoute } from "../routing";
import { kindOf, moment, shortName } from "../words";

const HARMLESS = ["cosmetic", "metadata"];
/** The weightiest is first. */
const CATEGORIES = ["removed", "breaking", "renamed", "forward-only", "non-breaking", "added"];

function Entry({ change }: { change: Change }): ReactElement {
  const { id, kind, name, category } = change;
  const columns: [string, string, string[]][] = [
    ["Adds", "good", change.added],
    ["Removes", "bad", change.removed],
    ["Renames", "purple", change.renamed.map((it) => `${it.from} → ${it.to}`)],
    ["Retypes", "warn", change.types.map((it) => `${it.column}: ${it.from} → ${it.to}`)],
    ["Redefines", "info", change.redefined],
  ];
  return (
    <>
      <div className="entry-head">
        <Badge word={category} />
        <KindIcon kind={kind} />
        {category === "removed" ? (
          <strong>{name}</strong>
        ) : (
          <PlaceLink place={{ id, column: null }} label={name} />
        )}
      </div>
      {change.reasons.length > 0 && (
        <p className="faint">
          <Prose text={change.reasons.map(sentence).join(" ")} />
        </p>
      )}
      {columns.map(
        ([verb, tone, names]) =>
          names.length > 0 && (
            <p key={verb} className="columns">
              <span className="faint">{verb}</span>
              {names.map((it) => (
                <span key={it} className={`badge mono ${tone}`}>
                  {it}
                </span>
              ))}
            </p>
          ),
      )}
      {[...change.expressions, ...change.filters].map((it, at) => (
        <Excerpt key={at} file={"column" in it ? it.column : "What decides its rows"} line={null}>
          {[it.before && `− ${it.before}`, it.after && `+ ${it.after}`].filter(Boolean).join("\n")}
        </Excerpt>
      ))}
    </>
  );
}

function weightiestFirst<T>(items: T[], weight: (item: T) => number): T[] {
  return items.toSorted((a, b) => weight(a) - weight(b));
}

/** What was itself edited comes first, then what gets other rows, and then what gets other values. */
function Rebuilds({ diff }: { diff: Compared }): ReactElement {
  const edited = new Map(diff.models.map((it) => [it.id, CATEGORIES.indexOf(it.category)]));
  const weight = ({ id, changes_rows }: Rebuild) =>
    (edited.get(id) ?? -1) >= 0 ? edited.get(id)! : CATEGORIES.length + Number(!changes_rows);
  return (
    <Section title="To rebuild" items={weightiestFirst(diff.rebuild_reasons, weight)}>
      {({ id, reason, changes_rows }) => (
        <>
          <div className="entry-head">
            <Badge word={changes_rows ? "rows" : "values"} />
            <KindIcon kind={kindOf(id)} />
            <PlaceLink place={{ id, column: null }} />
          </div>
          <p className="faint">
            <Prose text={sentence(reason)} />
          </p>
        </>
      )}
    </Section>
  );
}

function Report({ diff }: { diff: Compared }): ReactElement {
  // Within a category, what was itself edited comes before what only follows from that.
  const changes = weightiestFirst(
    [...diff.sources, ...diff.models, ...diff.metrics],
    (it) =>
      2 * CATEGORIES.indexOf(it.category) + Number(it.expressions.length + it.filters.length === 0),
  );
  const fails = diff.breaks.length > 0 || diff.users.some((it) => it.effect === "breaks");
  const isSafe =
    (diff.readers_known || diff.rebuild.length === 0) &&
    !changes.some((it) => ["breaking", "removed", "renamed"].includes(it.category));
  return (
    <>
      <div className={`verdict ${fails ? "bad" : isSafe ? "good" : "warn"}`} role="status">
        <p>
          <Prose text={diff.verdict} />
        </p>
      </div>
      <Notes notes={diff.notes} />
      <Section title="Changes" items={changes.filter((it) => !HARMLESS.includes(it.category))}>
        {(it) => <Entry change={it} />}
      </Section>
      <Section title="Left broken" items={diff.breaks}>
        {(it) => (
          <>
            <div className="entry-head">
              <Badge word="breaks" />
              <KindIcon kind={it.kind} />
              <strong>
                <Name text={shortName(it.id)} />
              </strong>
            </div>
            <p className="faint">
              <Prose text={sentence(it.reason)} />
            </p>
            <Place location={it.location} />
          </>
        )}
      </Section>
      <Readers users={diff.users} />
      <Rebuilds diff={diff} />
      {diff.selector && (
        <section className="box">
          <h2>The command that rebuilds them</h2>
          <Command
            words={[
              "dbt",
              "build",
              diff.full_refresh.length > 0 && "--full-refresh",
              "--select",
              ...diff.selector.split(" "),
            ]}
          />
        </section>
      )}
      <Section
        title="Changes that need no rebuild"
        items={changes.filter((it) => HARMLESS.includes(it.category))}
      >
        {(it) => <Entry change={it} />}
      </Section>
    </>
  );
}

function Comparison({ snapshots }: { snapshots: Snapshot[] }): ReactElement {
  const choices = snapshots
    .toReversed()
    .map((it): Choice<string> => [
      String(it.id),
      `Snapshot ${it.id}, ${it.created ? moment(it.created) : "damaged"}`,
    ]);
  const { values } = useRoute();
  const [before, after] = [values.before ?? choices[1]![0], values.after ?? choices[0]![0]];
  const query = useQuery({
    queryKey: ["diff", before, after],
    queryFn: () => askWhole<Compared>("diff", { before, after }),
  });
  return (
    <>
      <div className="controls">
        <Select
          label="Before"
          value={before}
          choices={choices}
          onChange={(it) => update({ before: it, after })}
        />
        <ArrowRight size={16} aria-hidden />
        <Select
          label="After"
          value={after}
          choices={choices}
          onChange={(it) => update({ before, after: it })}
        />
      </div>
      <WhenLoaded query={query} doing="Comparing what each model means">
        {(diff) => <Report diff={diff} />}
      </WhenLoaded>
    </>
  );
}

export function Diff(): ReactElement {
  const query = useQuery({
    queryKey: ["snapshots"],
    queryFn: () => askWhole<Snapshots>("snapshots"),
  });
  return (
    <div className="page narrow">
      <PageHead title="Diff">
        What changed in meaning between two snapshots, and what has to be rebuilt.
      </PageHead>
      <WhenLoaded query={query}>
        {({ snapshots }) =>
          snapshots.length > 1 ? (
            <Comparison snapshots={snapshots} />
          ) : (
            <Empty icon={History} title="There is only one snapshot">
              <Prose text="Each `lineage ingest` makes another." />
            </Empty>
          )
        }
      </WhenLoaded>
    </div>
  );
}
