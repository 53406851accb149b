import type { ReactElement } from "react";

import { CHART } from "../bi";
import type { Affected, Impact } from "../data/types";
import { Badge, CONSUMERS, KindIcon } from "../parts/Badges";
import { Command, TakeButton } from "../parts/Copying";
import { Place, Readers, Section } from "../parts/Sections";
import { Name, Notes, PlaceLink, Prose, sentence } from "../parts/Text";
import { traceHref } from "../routing";
import { isBi, isChartOrDashboard, partNoun, shortName } from "../words";

const EFFECTS = ["breaks", "reshaped", "values", "rows", "blocked", "unknown"];
const GROUPS = ["Models", "BI tools", "Exposures and metrics", "Tests"];

function groupOf({ kind }: Affected): string {
  if (kind === "test") return "Tests";
  if (CONSUMERS.includes(kind)) return "Exposures and metrics";
  return isBi(kind) ? "BI tools" : "Models";
}

function Entry({ affected }: { affected: Affected }): ReactElement {
  const { id, kind, name, title, noun, effect, reason, columns, caveat_notes, locations, owner } =
    affected;
  const parts = isBi(kind) && kind !== CHART ? columns : [];
  return (
    <>
      <div className="entry-head">
        <Badge word={effect} />
        <KindIcon kind={kind} />
        {kind === "test" ? (
          <Name text={name} />
        ) : (
          <PlaceLink place={{ id, column: null }} label={isChartOrDashboard(kind) ? title : name} />
        )}
        {isBi(kind) && <span className="faint">{noun}</span>}
        <span className="aside">{owner}</span>
      </div>
      <p className="faint">
        <Prose text={sentence(reason)} />
      </p>
      {parts.length > 0 && (
        <p className="columns">
          <span className="faint">Its {partNoun(kind)}s</span>
          {parts.map((it) => (
            <span key={it} className="badge mono plain">
              {it}
            </span>
          ))}
        </p>
      )}
      <Notes notes={caveat_notes.map(sentence)} />
      {locations.map((it, at) => (
        <Place key={at} location={it} />
      ))}
    </>
  );
}

/** The commands that make the change, and that rebuild what it reaches. */
function NextSteps({ impact, label }: { impact: Impact; label: string }): ReactElement | null {
  const { change, to, selector, subjects } = impact;
  const column = subjects[0]?.column;
  const verb = { rename: "rename", drop: "remove" }[change];
  if (!verb && !selector) return null;
  return (
    <section className="box" aria-label="Commands">
      <h2>To make the change</h2>
      {verb && (
        <Command words={["lineage", verb, "-m", label, column && "-c", column, to && "--to", to]} />
      )}
      {verb === "remove" && (
        <p className="faint aside-note">
          It writes the patch once nothing uses the column or table.
        </p>
      )}
      {selector && <Command words={["dbt", "build", "--select", ...selector.split(" ")]} />}
    </section>
  );
}

interface Props {
  impact: Impact;
  /** Of the table that changes. */
  label: string;
  markdown: () => Promise<string>;
}

export function ImpactReport({ impact, label, markdown }: Props): ReactElement {
  const {
    affected,
    subjects: [subject],
    users,
  } = impact;
  const effects = [...affected, ...users].map((it) => it.effect);
  const tone =
    effects.includes("breaks") || impact.kept.length
      ? "bad"
      : effects.length || impact.unknown_readers.length
        ? "warn"
        : "good";
  const count = (effect: string) => affected.filter((it) => it.effect === effect).length;
  return (
    <>
      <div className={`verdict ${tone}`} role="status">
        <p>
          <Prose text={impact.verdict} />
        </p>
        <div className="entry-head">
          {EFFECTS.filter(count).map((it) => (
            <Badge key={it} word={it} count={count(it)} />
          ))}
          {affected.some((it) => it.kind === "test") && <span className="faint">with tests</span>}
          {subject && (
            <a
              className="button aside"
              href={`${traceHref(subject.id, subject.column)}&direction=down`}
            >
              See its lineage
            </a>
          )}
          <TakeButton name="Report" file="impact.md" isCopy text={markdown} />
        </div>
      </div>
      <Notes notes={impact.notes} />
      <NextSteps impact={impact} label={label} />
      {GROUPS.map((group) => (
        <Section key={group} title={group} items={affected.filter((it) => groupOf(it) === group)}>
          {(it) => <Entry affected={it} />}
        </Section>
      ))}
      <Section title="Owners" items={impact.owners}>
        {({ owner, ids }) => (
          <div className="entry-head">
            <strong>{owner}</strong>
            <span className="name faint">{ids.map(shortName).join(", ")}</span>
          </div>
        )}
      </Section>
      <Readers users={users} />
      <Section title="Not affected, since they never had those rows" items={impact.excluded}>
        {({ id, name, filters }) => (
          <>
            <PlaceLink place={{ id, column: null }} label={name} />
            <p className="faint mono">{filters.join("; ")}</p>
          </>
        )}
      </Section>
    </>
  );
}
