// No page may say what is not so, least of all while an answer is missing.
import { expect } from "@playwright/test";

import { card, panel, region, rows, test } from "./product";

const TABLES = "create table t (a int, b int); create view v as select a from t";
const traceOf = (id, column) => `#/trace?model=${id}&column=${column}&node=${id}&field=${column}`;

test("Broken gives no all-clear while the overview is slow or has failed", async ({
  page,
  urlOf,
  expectedErrors,
}) => {
  expectedErrors.push("ERR_FAILED", "NetworkError");
  let hold;
  const first = new Promise((resolve) => (hold = resolve));
  await page.route("**/overview?*", (route) => hold(route), { times: 1 });
  await page.goto(`${await urlOf(TABLES)}#/broken`);
  const route = await first;
  await expect(page.getByRole("status")).toContainText("Loading");
  await route.abort();
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await expect(page.getByText("Nothing is broken")).toBeHidden();
  await page.getByRole("button", { name: "Try again" }).click();
  await expect(page.getByText("Nothing was checked")).toBeVisible();
});

test("one Try again repeats every request that failed", async ({ page, url, expectedErrors }) => {
  expectedErrors.push("ERR_FAILED", "NetworkError");
  await page.route(/\/(overview|usage|show|lineage)\?/, (route) => route.abort());
  await page.goto(url + traceOf("model.bank.account_balances", "balance"));
  await expect(page.getByRole("alert")).toHaveCount(5);
  await expect(page.getByRole("main")).not.toContainText(/no dashboard|starts here|0 readers/);
  await page.unrouteAll();
  await page.getByRole("button", { name: "Try again" }).first().click();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect(region(page, "Formula")).toContainText("net_change = sum(entries.amount)");
  await expect(region(page, "Dashboards and people")).toContainText(/10 readers.*deposits/s);
});

test("a column that only people read is not said to be unread", async ({ page, url }) => {
  await page.goto(url + traceOf("model.bank.fraud_alerts", "transaction_id"));
  await expect(region(page, "Direct readers")).toBeVisible();
  await expect(page.locator(".remarks")).toHaveText(/^No model or dashboard reads/);
});

test("a dashboard shows no JSON, and an edge marks its refinement", async ({ page, url }) => {
  await page.goto(`${url}#/trace?model=look.7&node=look.7&tab=code`);
  await expect(panel(page)).toContainText("fields: customers.tier");
  await expect(panel(page)).not.toContainText('{"');
  await page.goto(`${url}#/trace?model=dashboard.risk&node=dashboard.risk&tab=code`);
  await expect(panel(page)).toContainText(
    /defined in dashboards\/risk.*fields: fraud_alerts.reason/s,
  );
  const view = "view.bank.customers";
  await page.goto(`${url}${traceOf(view, "net_worth")}&from=${view}&fromField=total_debt&tab=code`);
  await expect(panel(page).locator("mark")).toHaveText("${total_balance} - ${total_debt}");
  await expect(panel(page).getByLabel("LookML")).toContainText("view: +customers");
});

test("direct readers are apart from the others, with dates, and all can be shown", async ({
  page,
  url,
}) => {
  await page.goto(url + traceOf("model.bank.account_balances", "balance"));
  await expect(region(page, "Direct readers").getByRole("listitem")).toHaveText([
    "accounting-sync@example.com902025-06-30",
  ]);
  const others = region(page, "Readers only of what it feeds");
  await others.getByRole("button", { name: "Show more (3 left)" }).click();
  await expect(others.getByRole("listitem")).toHaveCount(9);
});

test("a column in another case has its own reads", async ({ page, url }) => {
  await page.goto(url + traceOf("model.bank.accounts", "STATUS"));
  await expect(panel(page)).toContainText(/83\s*directly/);
  await expect(card(page, "accounts").locator("[aria-current=true]")).toContainText("status");
});

test("counts agree between pages, and between a verdict and its list", async ({ page, url }) => {
  await page.goto(url);
  const [, all, kinds] = /(\d+) unused(.*?)\./.exec(
    await page.getByRole("link", { name: /unused/ }).textContent(),
  );
  await page.getByRole("link", { name: /unused/ }).click();
  await expect(page.getByRole("button", { name: `Unused ${all}` })).toBeVisible();
  await expect(page.getByRole("status")).toContainText(kinds);
  await page.goto(`${url}#/impact?model=model.bank.customer_overview&column=city`);
  const [, readers] = /the queries of (\d+) reader/.exec(
    await page.locator(".verdict").textContent(),
  );
  await expect(region(page, "Readers whose queries break").locator(".count")).toHaveText(readers);
});

test("without logs, reads are unknown and never zero", async ({ page, urlOf }) => {
  const url = await urlOf(TABLES);
  await page.goto(`${url}#/catalog`);
  await expect(rows(page)).toHaveCount(2);
  await expect(page.getByRole("columnheader", { name: "Reads" })).toBeHidden();
  await rows(page).last().click();
  await expect(page.getByRole("main")).toContainText("Unknown: the store has no audit logs");
});

test("advice names the page's controls, and the API's names its parameters", async ({
  page,
  url,
  expectedErrors,
}) => {
  expectedErrors.push("400", "404");
  for (const [hash, words] of [
    ["stale?days=365", "a window of 120 days"],
    ["stale?as_of=2020-01-01", "Choose another last day, or a longer window"],
    ["trace?model=stg_transfers&column=direction&follow=direct", "“Follow values and conditions”"],
    ["trace?model=users.email", "to find a column, use the search"],
  ]) {
    await page.goto(`${url}#/${hash}`);
    await expect(page.getByRole("main")).toContainText(words);
    await expect(page.locator(".remarks, .blockers, [role=alert]").first()).not.toContainText(
      / -[-mc]/,
    );
  }
  const failure = await (await fetch(`${url}api/v1/lineage?model=users.email`)).json();
  expect(failure.error.message).toContain("`model=users&column=email`");
});
