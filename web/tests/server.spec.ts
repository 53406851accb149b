// What only the served explorer does.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect } from "@playwright/test";

import { card, downloaded, panel, rows, test, enter } from "./product";

test("the side panel has the facts, the chart and the top readers", async ({ page, url }) => {
  await page.goto(
    `${url}#/trace?model=model.bank.accounts&column=status&node=model.bank.accounts&field=status`,
  );
  await expect(panel(page)).toContainText(/Open, frozen or closed.*VARCHAR.*analytics-engineering/);
  await expect(panel(page).getByRole("img", { name: /Reads over time: 6, 5/ })).toBeVisible();
  await expect(page.getByRole("region", { name: "Direct readers" })).toContainText(
    /@example.com\d+2025-06-\d\d/,
  );
});

test("an impact check says what each kind of change would do", async ({ page, url }) => {
  await page.goto(`${url}#/impact`);
  await enter(page.getByRole("combobox"), "account_balances.balance");
  await page.keyboard.press("Enter");
  const [verdict, models] = [
    page.locator(".verdict"),
    page.getByRole("region", { name: "Models" }),
  ];
  await expect(verdict).toContainText("Dropping account_balances.balance breaks");
  await expect(
    models.getByRole("listitem").filter({ hasText: "balances_export" }).first(),
  ).toContainText("reshaped");
  for (const [change, label, value] of [
    ["Rename", "New name", "funds"],
    ["Retype", "New type", "double"],
  ]) {
    await page.getByRole("button", { name: change }).click();
    await enter(page.getByLabel(label), value);
    await page.keyboard.press("Enter");
    await expect(verdict).toContainText(value);
  }
  await page.getByRole("button", { name: "Redefine" }).click();
  await page.reload();
  await expect(verdict).toContainText("Redefining");
  await expect(page.getByText("dbt build --select")).toBeVisible();
});

test("the stale list takes another window", async ({ page, url }) => {
  await page.goto(`${url}#/stale?filter=legacy_tier`);
  await expect(rows(page)).toHaveCount(1);
  await page.getByLabel("Window").selectOption("180");
  await expect(page.getByText("Nothing matches")).toBeVisible();
});

test("two snapshots are compared", async ({ page, url }) => {
  await page.goto(`${url}#/diff`);
  await expect(page.getByRole("region", { name: "Changes", exact: true })).toContainText(
    /stg_cardsAddsextra/,
  );
  await expect(page.getByRole("region", { name: "Left broken" })).toContainText("oops");
  await expect(page.getByText("dbt build --select")).toBeVisible();
  await page.getByLabel("Before").selectOption("2");
  await expect(page.getByRole("region", { name: "Left broken" })).toBeHidden();
});

test("the keyboard pans the canvas and traces a column", async ({ page, url }) => {
  await page.goto(`${url}#/trace?model=model.bank.cards`);
  const before = await card(page, "cards").boundingBox();
  await page.keyboard.press("ArrowLeft");
  await expect
    .poll(async () => (await card(page, "cards").boundingBox()).x)
    .toBeCloseTo(before.x + 80);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page).toHaveURL(/column=card_id/);
  await expect(page.locator(".canvas")).toBeFocused();
});

test("past 200 models it says what is left out, and offers the table", async ({ page, own }) => {
  const views = Array.from({ length: 230 }, (_, at) => `create view v${at} as select a from hub;`);
  writeFileSync(join(own.folder, "wide.sql"), ["create table hub (a int);", ...views].join("\n"));
  own.run("ingest", "wide.sql");
  await page.goto(`${await own.serve()}#/trace?model=hub&column=a`);
  await expect(page.locator(".remarks")).toContainText("leaves out 31 nodes");
  await expect(page.locator(".card")).toHaveCount(200);
  for (const name of ["Download SVG", "Download DOT"])
    expect(await downloaded(page, name)).toContain("leaves out 31 nodes");
  await page.getByRole("button", { name: "See all in the table" }).click();
  await expect(page.getByText("230 edges")).toBeVisible();
  await expect(rows(page).first()).toContainText("hub.a");
});

test("a token is asked for once, and a link survives the sign-in", async ({
  page,
  demo,
  expectedErrors,
}) => {
  expectedErrors.push("401");
  await page.goto(`${await demo.serve("--token=0123456789abcdef")}#/broken`);
  await enter(page.getByLabel("Token"), "guess");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("That is not this server's token.");
  await enter(page.getByLabel("Token"), "0123456789abcdef");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("region", { name: "Broken" })).toBeVisible();
  await page.reload();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole("button", { name: "Sign out" }).click();
  for (const tab of [other, page]) await expect(tab.getByLabel("Token")).toBeVisible();
});

test("the home page shows a failed run, a new snapshot and a lost server", async ({
  page,
  own,
  expectedErrors,
}) => {
  expectedErrors.push("ERR_CONNECTION");
  writeFileSync(
    join(own.folder, "lineage.toml"),
    "inputs = ['gone']\n[schedule]\ncron = '* * * * * *'",
  );
  await page.goto(await own.serve());
  await expect(page.getByRole("alert")).toContainText(/scheduled run .* failed.*snapshot 1.*gone/s);
  own.publish((model) => (model("cards").compiled_code = "select ("));
  await expect(page.getByRole("link", { name: /Resolved/ })).toContainText("1 opaque");
  await own.stop();
  await page.getByRole("link", { name: "Stale", exact: true }).click();
  await expect(page.getByRole("main")).toContainText("The server does not answer");
});

test("an unknown name suggests others, and an unknown page leads home", async ({
  page,
  url,
  expectedErrors,
}) => {
  expectedErrors.push("404");
  await page.goto(`${url}#/trace?model=acounts`);
  await expect(page.getByRole("alert")).toContainText("did you mean accounts?");
  await page.goto(`${url}#/nowhere`);
  await page.getByRole("link", { name: "Go to the home page" }).click();
  await expect(page.getByRole("combobox")).toBeFocused();
});
