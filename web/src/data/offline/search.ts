// Search in a static export, with the kinds of match and the filters of crates/search.
import { isBi } from "../../words";
import { type Entry, type Hit, type Search, ofColumn } from "../types";
import type { Graph } from "./graph";

const FILTER = /^(-?)(kind|tag|owner|is|package|project|in):(.*)$/is;
const NO_LOGS = "The store had no audit logs, so what is read or unused is not known.";
const SHORTEST_WITH_TYPO = 4;
const WORDS_OF_A_SURE_NAME = 3;
const SOUGHT_KINDS = ["model", "dashboard", "source"];

interface Document {
  hit: Hit;
  whole: string;
  qualified: string[];
  /** Each of these three has a space before and after every word. */
  name: string;
  holder: string;
  text: string;
  facets: string[];
}

type Test = (document: Document) => boolean;

function words(text: string): string[] {
  return (
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  );
}

const joined = (text: string) => words(text).join("");
const spaced = (...texts: (string | null | undefined)[]) => ` ${words(texts.join(" ")).join(" ")} `;
const facets = (key: string, ...values: (string | null | undefined | false)[]) =>
  values.flatMap((it) => (it ? [`${key}:${it.toLowerCase()}`] : []));

/** Within one insertion, deletion, change or swap. */
function isNear(typed: string, word: string): boolean {
  if (typed.length < SHORTEST_WITH_TYPO || Math.abs(typed.length - word.length) > 1)
    return typed === word;
  let at = 0;
  while (at < typed.length && typed[at] === word[at]) at++;
  const [a, b] = [typed.slice(at), word.slice(at)];
  const isSwap = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return isSwap || a.slice(1) === b.slice(1) || a.slice(1) === b || a === b.slice(1);
}

function documentsOf({ card, detail }: Entry): Document[] {
  const { id, kind, noun, label } = card;
  const shared = [
    ...facets("owner", card.owner),
    ...facets("package", detail.package),
    ...facets("project", detail.project),
  ];
  const [holder, holders] = [spaced(card.name), [joined(card.name), joined(label)]];
  const table = detail.relation?.split(".") ?? [];
  const node: Document = {
    hit: {
      id,
      kind,
      noun,
      label,
      column: null,
      type: null,
      description: detail.description,
      match: "",
      reads: card.reads,
      state: card.state,
      broken: card.broken,
      name: card.name,
    },
    whole: joined(card.name),
    qualified: [label, id, ...table.map((_, at) => table.slice(at).join("."))].map(joined),
    name: holder,
    holder: spaced(label),
    text: spaced(detail.description, card.owner, ...card.tags),
    facets: [
      ...shared,
      `kind:${kind}`,
      ...facets("tag", ...card.tags),
      ...facets(
        "is",
        card.status,
        card.state,
        card.reads > 0 && "read",
        detail.description && "documented",
        card.broken && "broken",
      ),
    ],
  };
  const ofColumns = [
    ...shared,
    isBi(kind) ? "kind:field" : "kind:column",
    ...facets("in", card.name, label),
  ];
  const columns = card.columns.map(({ name, type, reads, state, broken, tags }): Document => {
    const [description, whole] = [ofColumn(detail.descriptions, name) ?? null, joined(name)];

    return {
      hit: {
        id,
        kind,
        noun,
        label,
        column: name,
        type,
        description,
        match: "",
        reads,
        state,
        broken,
        name: card.name,
      },
      whole,
      qualified: holders.map((it) => it + whole),
      name: spaced(name),
      holder,
      text: spaced(description, ...tags),
      facets: [
        ...ofColumns,
        ...facets("tag", ...tags),
        ...facets(
          "is",
          state,
          reads > 0 && "read",
          description && "documented",
          broken && "broken",
        ),
      ],
    };
  });
  return [node, ...columns];
}

/** `mistyped` are those of the words that start no word of any name. */
function attempts(text: string, typed: string[], mistyped: string[]): [string, Test][] {
  const whole = typed.join("");
  const starts = (field: string, word: string) => field.includes(` ${word}`);
  const resembles = (field: string, word: string) =>
    starts(field, word) ||
    (mistyped.includes(word) && field.split(" ").some((it) => isNear(word, it)));
  const spread =
    (own: (it: Document) => string, has: typeof starts): Test =>
    (it) =>
      typed.every((word) => has(own(it), word) || has(it.holder, word)) &&
      typed.some((word) => has(own(it), word));
  const [spelled, isDotted] = [text.toLowerCase(), text.includes(".")];
  const isColumn = (it: Document) => it.hit.column !== null;
  return [
    [
      "exact",
      ({ hit }) =>
        isDotted && [hit.label, hit.column ?? []].flat().join(".").toLowerCase() === spelled,
    ],
    ["exact", (it) => it.whole === whole],
    ["exact", (it) => it.qualified.includes(whole)],
    [
      "name",
      (it) => it.whole.startsWith(whole) || typed.every((word) => it.name.includes(` ${word} `)),
    ],
    ["prefix", (it) => typed.every((word) => starts(it.name, word))],
    ["qualified", spread((it) => it.name, starts)],
    ["filter", (it) => !isColumn(it) && `${it.hit.kind}s` === spelled],
    ["text", spread((it) => it.name + it.text, starts)],
    ["typo", (it) => isDotted && isColumn(it) && it.qualified.some((name) => isNear(whole, name))],
    ["typo", (it) => isNear(whole, it.whole)],
    ["typo", (it) => typed.every((word) => resembles(it.name, word))],
    ["typo", spread((it) => it.name + it.text, resembles)],
  ];
}

function parse(text: string): { plain: string; typed: string[] | null; passes: Test } {
  const terms = text.match(/(?:"[^"]*"?|[^\s"])+/g) ?? [];
  const plain = terms.filter((it) => !FILTER.test(it));
  const [kinds, tests]: [string[], Test[]] = [[], []];
  for (const [, sign, key = "", values = ""] of terms.map((it) => FILTER.exec(it) ?? [])) {
    const wanted = facets(key.toLowerCase(), ...values.replaceAll('"', "").split(","));
    if (key.toLowerCase() === "kind" && !sign) kinds.push(...wanted);
    else if (wanted.length)
      tests.push((it) => wanted.some((facet) => it.facets.includes(facet)) === !sign);
  }
  tests.push((it) =>
    kinds.length ? kinds.some((kind) => it.facets.includes(kind)) : it.hit.kind !== "test",
  );
  return {
    plain: plain.join(" "),
    typed: plain.length ? words(plain.join(" ")) : null,
    passes: (it) => tests.every((test) => test(it)),
  };
}

export class Index {
  /** Most read first. */
  private readonly documents: Document[];

  constructor(
    graph: Graph,
    private readonly hasLogs: boolean,
  ) {
    const rank = ({ hit }: Document) => {
      const kind = SOUGHT_KINDS.indexOf(hit.kind);
      return (hit.column === null ? 0 : 10) + (kind < 0 ? SOUGHT_KINDS.length : kind);
    };
    this.documents = graph.entries.flatMap(documentsOf);
    this.documents.sort(
      (a, b) => b.hit.reads - a.hit.reads || rank(a) - rank(b) || a.name.length - b.name.length,
    );
  }

  search(text: string, limit: number): Search {
    const { plain, typed, passes } = parse(text);
    const mistyped = (typed ?? []).filter(
      (word) => !this.documents.some((it) => it.name.includes(` ${word}`)),
    );
    const found = new Map<Document, Hit>();
    const tries: [string, Test][] =
      typed === null
        ? [["filter", () => true]]
        : typed.length
          ? attempts(plain, typed, mistyped)
          : [];
    for (const [match, fits] of tries) {
      const best = found.values().next().value?.match;
      if (best === "exact" && match === "prefix" && (typed?.length ?? 0) >= WORDS_OF_A_SURE_NAME)
        break;
      if (match === "typo" && best && best !== "text" && best !== "typo") break;
      for (const document of this.documents) {
        if (found.size > limit) break;
        if (!found.has(document) && fits(document) && passes(document))
          found.set(document, { ...document.hit, match });
      }
    }
    const needsLogs = /\bis:\S*\b(unused|unknown|star_only|read)\b/i.test(text);
    const notes = needsLogs && !this.hasLogs ? [NO_LOGS] : [];
    return {
      version: 1,
      hits: [...found.values()].slice(0, limit),
      has_more: found.size > limit,
      notes,
    };
  }
}
