// A static export traces and searches by itself. Its answers must be the server's.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";

import { expect } from "@playwright/test";

import { Graph } from "../src/data/offline/graph";
import { Index } from "../src/data/offline/search";
import { canvas } from "../src/data/offline/trace";
import { ask, test } from "./product";

function carried(site, name) {
  const parts = readFileSync(new URL(site), "utf8").matchAll(
    new RegExp(`data-answer="${name}">([^<]*)<`, "g"),
  );
  return [...parts].map(([, packed]) => gunzipSync(Buffer.from(packed, "base64")).toString());
}

const graphOf = (site) => new Graph(carried(site, "nodes").flatMap((it) => JSON.parse(it).nodes));

function essence({ cards, edges }) {
  return {
    cards: cards
      .map(({ id, distance, unknown, traced }) => `${id} ${distance} ${unknown} ${traced}`)
      .sort(),
    edges: edges
      .map(({ from, to, role, expression, uncertain }) =>
        JSON.stringify([from.id, from.column, to.id, to.column, role, expression, uncertain]),
      )
      .sort(),
  };
}

test("it traces every node and column as the server does", async ({ url, site }) => {
  const graph = graphOf(site);
  const starts = graph.entries.flatMap(({ card }) =>
    [undefined, ...card.columns.map((it) => it.name)].map((column) => ({ id: card.id, column })),
  );
  expect(starts.length).toBeGreaterThan(450);
  for (const { id, column } of starts) {
    for (const [follow, depth] of [["direct"], ["indirect"], ["rows"], ["indirect", 2]]) {
      const parameters = {
        model: `${depth ?? ""}+${id}+${depth ?? ""}`,
        ...(column && { column }),
        follow,
        exclude: "resource_type:test",
      };
      const own = essence(canvas(graph, { id, column, follow, depth, direction: "both" }));
      const served = essence(await ask(url, "canvas", parameters));
      // Each `expect` is a step of the report, and thousands of those are slow.
      if (JSON.stringify(own) !== JSON.stringify(served))
        expect(own, JSON.stringify(parameters)).toEqual(served);
    }
  }
});

test("it finds what the server finds", async ({ url, site }) => {
  const index = new Index(graphOf(site), true);
  const found = ({ hits }) => hits.map((it) => `${it.match} ${it.id} ${it.column}`).sort();
  const texts = [
    "account",
    "acount bal",
    "users.email",
    "fax is:unused",
    "tag:pii",
    "owner:risk -kind:column",
    "money",
    "is:broken",
    "kind:field in:customers tier",
    "?!",
    "dashboards",
    "raw.transfers",
    "acount_balances.balance",
  ];
  for (const q of texts)
    expect(found(index.search(q, 999)), q).toEqual(
      found(await ask(url, "search", { q, limit: 999 })),
    );
});

test("with --anonymize-users it names no one", ({ demo, site }) => {
  const all = (it) =>
    ["overview", "catalog", "stale", "stale.csv", "stale.markdown", "broken", "check", "nodes"]
      .flatMap((name) => carried(it, name))
      .join();
  expect(all(site)).not.toContain("marketing-manager");
  expect(all(demo.export("named", "--name-users"))).toContain("marketing-manager@example.com");
});

test("its window is that of --days and --as-of", ({ demo }) => {
  const [stale] = carried(demo.export("window", "--days=28", "--as-of=2025-05-31"), "stale");
  expect(JSON.parse(stale).window).toMatchObject({ days: 28, to: "2025-05-31" });
});
