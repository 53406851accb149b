// Keeping one's place, with a mouse, a keyboard and a phone.
import { expect } from "@playwright/test";

import { card, panel, rows, test, enter } from "./product";

const BALANCE = "#/trace?model=model.bank.account_balances&column=balance";
const WHOLLY = { ratio: 0.99 };

test("a link, a reload and Back show the selection, with its folds and opened cards", async ({
  page,
  url,
}) => {
  await page.goto(`${url}${BALANCE}&node=view.bank.customers&field=net_worth`);
  await expect(card(page, "view.customers").locator(".card-head")).toBeInViewport(WHOLLY);
  await page.goto(url + BALANCE);
  await page.reload();
  await card(page, "daily_balances").getByRole("button", { name: "5 columns" }).click();
  await page.getByRole("button", { name: "2 copies" }).press("Enter");
  for (const leave of [
    () => page.reload(),
    () =>
      page
        .getByRole("link", { name: "Broken" })
        .click()
        .then(() => page.goBack()),
  ]) {
    await leave();
    await expect(card(page, "daily_balances").locator(".card-row")).toHaveCount(5);
    await expect(card(page, "stg_accounts")).toBeAttached();
  }
  await page.getByRole("button", { name: "Fold again" }).click();
  await expect(card(page, "stg_accounts")).toBeHidden();
});

test("a reload and Back find the canvas where it was panned to", async ({ page, url }) => {
  await page.goto(url + BALANCE);
  const start = card(page, "account_balances");
  await expect(start).toBeVisible();
  const left = async () => Math.round((await start.boundingBox())?.x);
  const opened = await left();
  await page.locator(".canvas").press("ArrowLeft");
  await expect.poll(left).toBe(opened + 80);
  const { x } = await page
    .locator(".react-flow__viewport")
    .evaluate((it) => ({ x: new DOMMatrix(it.style.transform).e }));
  await page.waitForFunction((x) => Math.abs(history.state?.canvas?.viewport.x - x) < 1, x);
  await page.reload();
  await expect.poll(left).toBe(opened + 80);
  await page.getByRole("link", { name: "Broken" }).click();
  await page.goBack();
  await expect.poll(left).toBe(opened + 80);
});

test("a model's page leads to its parents and its children", async ({ page, url }) => {
  await page.goto(`${url}#/model?model=model.bank.stg_accounts`);
  await page.getByRole("link", { name: "accounts", exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("accounts");
  await expect(page.getByRole("link", { name: "stg_accounts", exact: true })).toBeVisible();
});

test("a list is found where it was left", async ({ page, url }) => {
  await page.goto(`${url}#/catalog?sort=Name`);
  await rows(page).first().hover();
  await page.mouse.wheel(0, 1500);
  await page.waitForFunction(() => history.state?.Catalog > 30);
  const row = page.locator(
    `[data-index="${await page.evaluate(() => history.state.Catalog + 3)}"]`,
  );
  await row.click();
  await expect(page).toHaveURL(/#\/model/);
  await page.goBack();
  await expect(row).toBeInViewport(WHOLLY);
  await page.goto(`${url}#/stale?state=all&model=look.7`);
  await expect(page.locator("[role=row][aria-current=true]")).toBeInViewport();

  await page.goto(`${url}#/impact?model=model.bank.accounts&column=account_id`);
  const last = page.getByRole("link", { name: "deposits", exact: true });
  await last.click();
  await page.goBack();
  await expect(last).toBeInViewport();
});

test("the focus stays on screen, and the panel is one key away", async ({ page, url }) => {
  await page.goto(url + BALANCE);
  await expect(card(page, "account_balances")).toBeVisible();
  for (let count = 0; count < 40; count++) {
    await page.keyboard.press("Tab");
    await expect(page.locator(":focus")).toBeInViewport(WHOLLY);
  }
  const before = await page.locator(":focus").elementHandle();
  await page.keyboard.press("p");
  await expect(panel(page)).toBeFocused();
  await page.keyboard.press("Escape");
  expect(await before.evaluate((it) => it === document.activeElement)).toBe(true);
});

test("a click may move a little, and the panel then leaves its card in view", async ({
  page,
  url,
}) => {
  await page.goto(url + BALANCE);
  const head = card(page, "insured_deposits").locator(".card-head");
  await head.hover();
  const { x, y } = await head.boundingBox();
  await page.mouse.move(x + 50, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + 52, y + 22);
  await page.mouse.up();
  await expect(panel(page)).toContainText("insured_deposits");
  await expect(head).toBeInViewport(WHOLLY);
});

test("the table hides roles too, and no filter carries into the next trace", async ({
  page,
  url,
}) => {
  await page.goto(`${url}${BALANCE}&view=table&direction=up&hide=direct,indirect`);
  await expect(rows(page).first()).toContainText("auxiliary");
  await expect(rows(page).filter({ hasText: /(in)?direct/ })).toHaveCount(0);
  await page.goto(
    `${url}#/trace?model=model.bank.stg_cards&column=card_type&direction=up&hide=indirect&filter=nothing`,
  );
  await card(page, "raw.cards").locator(".card-row").click();
  await expect(card(page, "stg_cards")).toBeAttached();
  await expect(page).not.toHaveURL(/direction|hide|filter/);
});

test("a struct's wires go on through a model that passes it whole", async ({ page, urlOf }) => {
  const url =
    await urlOf(`create table t (a int, b int); create view packed as select struct(a, b) as s from t;
    create view passed as select s from packed; create view opened as select s.a + 1 as a from passed`);
  await page.goto(`${url}#/trace?model=packed&column=s`);
  await expect(card(page, "opened")).toBeAttached();
  await expect(card(page, "passed").locator(".card-row")).toHaveText(["s", "s.a"]);
  const ends = await page
    .locator(".wires .wire-line")
    .evaluateAll((all) =>
      all.map((it) =>
        [0, it.getTotalLength()]
          .map((at) => it.getPointAtLength(at))
          .map(({ x, y }) => [Math.round(x), Math.round(y)]),
      ),
    );
  // From `passed`, whose left side is the last that has a loop, follow the wires to `opened`.
  const [, into] = ends.findLast(([from, to]) => from[0] === to[0] && from[1] < to[1]);
  expect(
    ends.filter(([from, to]) => from[0] > into[0] && from[1] === into[1] && to[0] > from[0]),
  ).toHaveLength(1);
});

test("search goes on past its first hits, and knows what was meant", async ({ page, url }) => {
  await page.goto(url);
  const [box, hits] = [page.getByRole("combobox"), page.getByRole("option")];
  for (const [typed, first] of [
    ["raw.transfers", /^raw\.transfers.*source$/],
    ["acount_balances.balance", /^account_balances\.balance/],
    ["dashboards", /(dashboard|report)$/],
  ]) {
    await enter(box, typed);
    await expect(hits.first()).toHaveText(first);
  }
  await enter(box, "kind:column");
  await expect(hits).toHaveCount(40);
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(hits).toHaveCount(200);
});

test("on a phone, search keeps a column's name and SQL gets the screen", async ({ page, url }) => {
  await page.setViewportSize({ width: 375, height: 700 });
  await page.goto(url);
  await enter(page.getByRole("combobox"), "daily_balances.previous_activity_date");
  const name = page.getByRole("option").first().locator(".hit-name");
  await expect(name).toHaveText("daily_balances.previous_activity_date");
  expect(await name.evaluate((it) => it.scrollWidth <= it.clientWidth)).toBe(true);
  await name.click();
  await panel(page).getByRole("button", { name: "SQL" }).click();
  expect((await panel(page).locator(".code").boundingBox()).height).toBeGreaterThan(500);
});
