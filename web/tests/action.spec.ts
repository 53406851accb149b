// From browsing to a finding, and from a finding to what is done about it.
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { expect } from "@playwright/test";

import { panel, region, rows, test, enter } from "./product";

/** Gives what the button puts on the clipboard. */
async function copied(page, button) {
  await page.evaluate(() => {
    window.copied = new Promise(
      (resolve) => (navigator.clipboard.writeText = async (it) => resolve(it)),
    );
  });
  await button.click();
  return page.evaluate(() => window.copied);
}

for (const mode of ["served", "exported"]) {
  test(`${mode} a count leads through the catalog to why a column is kept`, async ({
    page,
    url,
    site,
  }) => {
    await page.goto(mode === "served" ? url : site);
    await page.getByRole("link", { name: "33 models", exact: true }).click();
    await expect(page.getByRole("status")).toContainText(/^33 of/);
    await expect(rows(page).first()).toContainText("fraud_alerts");
    await page.getByLabel("Folder").selectOption("models/marts");
    await page.getByLabel("Owner").selectOption("risk");
    await page.getByRole("button", { name: "Build cost" }).click();
    await expect(page.getByRole("columnheader", { name: "Build cost" })).toHaveAttribute(
      "aria-sort",
      "descending",
    );
    await page.getByRole("link", { name: "loan_portfolio" }).click();
    await expect(rows(page).filter({ hasText: "Kept by its dbt meta" })).toContainText(
      "expected_yearly_interest",
    );
    await rows(page).filter({ hasText: "expected_yearly_interest" }).click();
    await expect(panel(page)).toContainText("Kept by its dbt meta");
  });
}

test("Stale has star-only columns, who must go first, its report and its command", async ({
  page,
  url,
  demo,
}) => {
  await page.goto(`${url}#/stale?owner=analytics-engineering&days=60`);
  await expect(rows(page).filter({ hasText: /^users\.accepts_fax/ })).toContainText(
    "waits for growth",
  );
  expect(await copied(page, page.getByRole("button", { name: "Copy the command" }))).toBe(
    "lineage remove --stale --owner analytics-engineering --days 60",
  );
  expect(await copied(page, page.getByRole("button", { name: "Copy the report" }))).toBe(
    demo.run("stale", "--days=60", "--format=markdown"),
  );
  await page.goto(`${url}#/stale?filter=accepts_fax`);
  await expect(page.getByText("Choose a row for the command that removes it.")).toBeVisible();
  await expect(page.getByRole("button", { name: "Copy the command" })).toHaveCount(0);
  await page.goto(`${url}#/stale?state=star_only`);
  await expect(rows(page).first()).toContainText(/balances_export.*star only/);
});

test("Impact names things by title, explains caveats, and has the command", async ({
  page,
  url,
}) => {
  await page.goto(
    `${url}#/impact?model=model.bank.customer_overview&column=legacy_tier&change=rename&to=old tier`,
  );
  await expect(region(page, "BI tools")).toContainText(
    /Its fieldstier.*Customers by tierLooker Look/s,
  );
  await expect(region(page, "Commands")).toContainText(
    "lineage rename -m customer_overview -c legacy_tier --to 'old tier'",
  );
  expect(await copied(page, page.getByRole("button", { name: "Copy the report" }))).toContain(
    "**Renaming",
  );
  await page.goto(
    `${url}#/impact?model=model.bank.stg_transactions&column=amount&change=retype&to=varchar`,
  );
  await expect(region(page, "Models")).toContainText("which the warehouse may refuse");
});

test("Impact takes a key and an event", async ({ page, urlOf }) => {
  const url = await urlOf(`create table events (name string, payload json);
    create view upgrades as select json_value(payload, '$.plan') as plan from events where name = 'upgrade';
    create view clicks as select json_value(payload, '$.button') as button from events where name = 'click'`);
  for (const [typed, words] of [
    ["events.payload.plan", "payload.plan"],
    ["upgrade kind:value", "name = 'upgrade'"],
  ]) {
    await page.goto(`${url}#/impact`);
    await enter(page.getByRole("combobox", { name: "Search" }), typed);
    await page.getByRole("option").filter({ hasText: words }).first().click();
    await expect(page.locator(".verdict")).toContainText(words);
    await expect(region(page, "Models").getByRole("link")).toHaveText(["upgrades"]);
  }
  await expect(page.getByRole("region", { name: /^Not affected/ })).toContainText("clicks");
});

test("Diff lists what to rebuild, with what was edited first", async ({ page, own }) => {
  own.publish((model) => (model("loans").compiled_code += "\nlimit 5"));
  await page.goto(`${await own.serve()}#/diff`);
  await expect(region(page, "To rebuild").getByRole("link")).toHaveText(["loans", /./, /./, /./]);
  await expect(page.locator(".verdict")).toHaveClass(/warn/);
});

test("an exposure's page has its parents, and no empty list of columns", async ({ page, url }) => {
  await page.goto(`${url}#/model?model=exposure.bank.deposit_insurance_report`);
  await expect(page.getByRole("link", { name: "insured_deposits" })).toBeVisible();
  await expect(page.getByLabel("Filter columns")).toHaveCount(0);
});

test("everything that is broken has a next step and a link to its line", async ({ page, url }) => {
  await page.goto(`${url}#/broken`);
  await expect(region(page, "Broken").locator(".next-step")).toHaveCount(7);
  const links = await region(page, "Broken")
    .locator("a.aside")
    .evaluateAll((all) => all.map((it) => it.href));
  for (const link of links) {
    await page.goto(link);
    await expect(
      panel(page).locator("mark").or(panel(page).getByText("It is defined in")).first(),
    ).toBeVisible();
  }
});

test("a long stale report is small, has contents and fits the window", async ({ page, own }) => {
  const names = Array.from({ length: 40 }, (_, at) => `a_long_name_of_a_column_${at}`);
  const view = (at) =>
    `create view int_shopify__${at}_${"very_long_".repeat(12)} as select ${names} from t;`;
  writeFileSync(
    join(own.folder, "many.sql"),
    [
      `create table t (${names.map((it) => `${it} int`)});`,
      ...Array.from({ length: 1200 }, (_, at) => view(at)),
    ].join("\n"),
  );
  own.run("ingest", "many.sql");
  own.run("stale", "--without-logs", "-o", "stale.html");
  expect(statSync(join(own.folder, "stale.html")).size).toBeLessThan(2_000_000);
  await page.goto(pathToFileURL(join(own.folder, "stale.html")).href);
  await page.getByRole("navigation").getByRole("link", { name: "Unreferenced columns" }).click();
  await expect(page.getByRole("heading", { name: "Unreferenced columns" })).toBeInViewport();
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
});

test("a store with no logs offers what can be told without them", async ({
  page,
  urlOf,
  expectedErrors,
}) => {
  expectedErrors.push("/api/v1/stale");
  await page.goto(`${await urlOf("create table t (a int)")}#/stale`);
  await expect(page.getByText("lineage stale --without-logs")).toBeInViewport();
});
