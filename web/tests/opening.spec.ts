// What a trace looks like when it opens, in a laptop's window.
import { expect } from "@playwright/test";

import { ask, test } from "./product";

const EVERY_OF_DEMO = process.env.FULL ? 1 : 12;
const SEEDED = process.env.FULL ? 50 : 8;

/** Eight layers of joined views, whose long names differ only in the middle. */
function largeSql() {
  const name = (layer, at) =>
    `int_shopify__layer_${layer}_part_${at % 30}_daily_order_line_aggregates_c2`;
  const view = (layer, at) =>
    `create view ${name(layer, at)} as select a.id, a.copied_from_the_source_without_any_change,
       a.amount + b.amount + c.amount as amount from ${name(layer - 1, at)} a
       join ${name(layer - 1, at + 1)} b using (id) join ${name(layer - 1, at + 7)} c using (id);`;
  const table = (at) =>
    `create table ${name(0, at)} (id int, copied_from_the_source_without_any_change int, amount int);`;
  return Array.from({ length: 240 }, (_, at) =>
    at < 30 ? table(at) : view(Math.floor(at / 30), at),
  ).join("\n");
}

function look() {
  const canvas = document.querySelector(".canvas").getBoundingClientRect();
  const isInView = (element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return (
      left >= canvas.left && right <= canvas.right && top >= canvas.top && bottom <= canvas.bottom
    );
  };
  const all = (selector) => [...document.querySelectorAll(selector)];
  const zoom = new DOMMatrix(
    getComputedStyle(document.querySelector(".react-flow__viewport")).transform,
  ).a;
  const hasText = (element) =>
    [...element.childNodes].some((it) => it.nodeType === Node.TEXT_NODE && it.data.trim());
  const size = (it) =>
    parseFloat(getComputedStyle(it).fontSize) * (it.closest(".react-flow__viewport") ? zoom : 1);
  return {
    smallest: Math.min(...all("#root *:not(title)").filter(hasText).map(size)),
    isStartInView: isInView(document.querySelector(".card.start [aria-current=true]")),
    titles: all(".card-title").map((it) => it.textContent),
    overflowing: all(".card .line")
      .filter((it) => it.scrollWidth > it.clientWidth + 1)
      .map((it) => it.textContent),
    inView: all(".card")
      .filter((it) => isInView(it.firstElementChild))
      .map((it) => it.ariaLabel),
    folds: all(".fold").map((it) => ({
      isInView: isInView(it),
      labels: it.title.replace(/^Show |\. A part is broken$/g, "").split(", "),
    })),
    counted: parseInt(document.querySelector(".beyond.before")?.textContent ?? "0"),
    summary: document.querySelector(".summary").textContent,
  };
}

async function assertOpensWell(page, url, { id, column }) {
  const [place, where] = [{ model: id, column, node: id, field: column }, `${id}.${column}`];
  await page.goto(`${url}#/nowhere`);
  await page.goto(`${url}#/trace?${new URLSearchParams(place)}`);
  await page.waitForFunction(
    () =>
      document.querySelector(".canvas[aria-busy=false] .card.start") &&
      !document.querySelector(".loading"),
  );
  const { nodes, edges } = await ask(url, "lineage", {
    model: `+"${id}"+`,
    column,
    exclude: "resource_type:test",
  });
  const [seen, label] = [
    await page.evaluate(look),
    (own) => nodes.find((it) => it.id === own).label,
  ];
  const giving = edges.filter(
    (it) => it.from.id !== it.to.id && ["direct", "indirect"].includes(it.role),
  );
  const parents = new Set(giving.filter((it) => it.to.id === id).map((it) => label(it.from.id)));
  const drawnAs = (parent) =>
    seen.folds.find((it) => it.labels.includes(parent)) ?? {
      isInView: seen.inView.includes(parent),
    };
  const hidden = new Set([...parents].map(drawnAs).filter((it) => !it.isInView));
  const sources = nodes.filter(
    (it) => it.kind === "source" && giving.some((edge) => edge.from.id === it.id && it.id !== id),
  );
  const dashboards = nodes.filter((it) => it.kind === "dashboard" && it.id !== id);
  expect(
    {
      isLegible: seen.smallest >= 11,
      isStartInView: seen.isStartInView,
      uncounted: Math.max(0, hidden.size - seen.counted),
      repeated: seen.titles.filter((it, at) => seen.titles.indexOf(it) !== at),
      overflowing: seen.overflowing,
      hasBothEnds: /^Sources.*Dashboards and people/.test(seen.summary),
      unlisted: [...sources.map((it) => it.label), ...dashboards.map((it) => it.name)]
        .slice(0, 30)
        .filter((it) => !seen.summary.includes(it)),
    },
    where,
  ).toEqual({
    isLegible: true,
    isStartInView: true,
    uncounted: 0,
    repeated: [],
    overflowing: [],
    hasBothEnds: true,
    unlisted: [],
  });
}

test("the demo's columns open so that they can be read", async ({ page, url }) => {
  test.setTimeout(1_800_000);
  const { hits } = await ask(url, "search", { q: "kind:column,field", limit: 10_000 });
  expect(hits.length).toBeGreaterThan(400);
  for (const hit of hits.filter((_, at) => at % EVERY_OF_DEMO === 0))
    await assertOpensWell(page, url, hit);
});

// LARGE_STORE names a store to use in place of the generated project.
test("so do seeded columns of a large project", async ({ page, urlOf }) => {
  test.setTimeout(1_800_000);
  const url = await urlOf(
    largeSql(),
    ...(process.env.LARGE_STORE ? [`--store=${process.env.LARGE_STORE}`] : []),
  );
  const models = (await ask(url, "catalog")).nodes.filter(
    (it) => it.kind === "model" && it.columns > 0,
  );
  for (let count = 0, seed = 1; count < SEEDED; count++) {
    const pick = (all) => all[(seed = (seed * 48_271) % 2_147_483_647) % all.length];
    const { card } = await ask(url, `nodes/${encodeURIComponent(pick(models).id)}`);
    await assertOpensWell(page, url, { id: card.id, column: pick(card.columns).name });
  }
});
