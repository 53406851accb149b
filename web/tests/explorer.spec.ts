// What the served explorer and the static export must both do.
import { execFileSync } from "node:child_process";

import { expect } from "@playwright/test";

import {
  card,
  clickWire,
  downloaded,
  MARKUP,
  panel,
  rows,
  test,
  enter,
  IS_FIREFOX,
} from "./product";

for (const mode of ["url", "site"]) {
  const both = test.extend({ home: ({ url, site }, use) => use({ url, site }[mode]) });

  both.describe(mode === "url" ? "served" : "exported", () => {
    both("a search leads to a column, and its trace to a dashboard", async ({ page, home }) => {
      await page.goto(home);
      await expect(page.getByRole("link", { name: /Resolved/ })).toContainText("32 of 33 models");
      await expect(page.getByRole("link", { name: /Broken in BI tools/ })).toContainText("7");
      await expect(page.getByRole("region", { name: "Most read" })).toContainText("fraud_alerts");
      await page.keyboard.type("raw.users.ctiy");
      await expect(page.getByRole("option").first()).toContainText("users.city");
      await page.keyboard.press("Escape");
      await page.keyboard.type("raw.users.city\n");
      await expect(card(page, "stg_users")).toContainText("address.city");
      await expect(card(page, "dashboard.customers")).toBeAttached();
      await page.goBack();
      await expect(page.getByRole("combobox")).toHaveValue("raw.users.city");
    });

    both("one click traces a column, and one on an edge marks its SQL", async ({ page, home }) => {
      await page.goto(`${home}#/trace?model=model.bank.users`);
      await card(page, "users").getByRole("button", { name: "email_hash" }).click();
      await expect(card(page, "raw.users")).toContainText("email");
      await clickWire(page, "stg_users.email to users.email_hash, direct");
      await expect(panel(page).locator("mark")).toHaveText("md5(email)");
      await page.reload();
      await expect(panel(page).locator("mark")).toHaveText("md5(email)");
      await expect(card(page, "marketing_contacts")).toContainText("email_hash");
      await page.keyboard.press("Escape");
      await expect(panel(page)).toBeHidden();
    });

    both("a column shows the tag that it inherits, and from where", async ({ page, home }) => {
      await page.goto(`${home}#/trace?model=model.bank.marketing_contacts&column=email_hash`);
      const row = card(page, "marketing_contacts").getByRole("button", { name: "email_hash" });
      await expect(row.getByTitle("It has only hashes of a column tagged pii")).toHaveText("pii");
      await row.click();
      await expect(panel(page)).toContainText("hashed, from stg_users.email");
    });

    both(
      "the canvas follows its controls, and each is a step of the history",
      async ({ page, home }) => {
        await page.goto(`${home}#/trace?model=model.bank.account_balances&column=balance`);
        const [source, joined] = [card(page, "raw.transactions"), card(page, "accounts")];
        await card(page, "account_balances").getByRole("button", { name: "3 keys" }).click();
        await expect(joined).toBeAttached();
        await page.getByLabel("Follow").selectOption("direct");
        await expect(joined).toBeHidden();
        await page.getByLabel("Depth").selectOption("1");
        await expect(page.locator(".remarks")).toContainText("more beyond this depth");
        await expect(source).toBeHidden();
        await page.goBack();
        await expect(source).toBeAttached();
        await page.getByRole("button", { name: "Downstream" }).click();
        await expect(card(page, "balances_export")).toContainText("star only");
        await expect(source).toBeHidden();
        await page.getByRole("group", { name: "Roles" }).getByText("unknown").click();
        await expect(page.locator(".wires .unknown")).toHaveCount(0);
        await page.getByRole("button", { name: "Table", exact: true }).click();
        await enter(page.getByLabel("Filter edges"), "balances_export");
        await expect(rows(page)).toHaveCount(1);
      },
    );

    both("a wide table folds and filters", async ({ page, home }) => {
      await page.goto(`${home}#/trace?model=model.bank.users&column=email`);
      const users = card(page, "users");
      await expect(users.locator(".card-row")).toHaveCount(1);
      await users.getByRole("button", { name: /\d+ columns/ }).click();
      await enter(users.getByLabel("Filter columns"), "fax");
      await expect(users.locator(".card-row")).toHaveText(["accepts_faxunused"]);
    });

    both("a diagram downloads as SVG and as DOT", async ({ page, home }) => {
      await page.goto(`${home}#/trace?model=model.bank.stg_merchants&column=merchant_id`);
      const [svg, dot] = [
        await downloaded(page, "Download SVG"),
        await downloaded(page, "Download DOT"),
      ];
      const drawn = execFileSync("dot", ["-Tsvg"], { input: dot, encoding: "utf8" });
      for (const picture of [svg, drawn]) {
        const text = await page.evaluate(
          (it) => new DOMParser().parseFromString(it, "image/svg+xml").documentElement.textContent,
          picture,
        );
        expect(text).toContain("raw.merchants");
        expect(text).toContain(MARKUP);
      }
    });

    both("the stale list filters, sorts, says why and downloads", async ({ page, home, demo }) => {
      await page.goto(`${home}#/stale`);
      await enter(page.getByLabel("Filter by name"), "fax");
      await expect(rows(page)).toHaveCount(4);
      await page.getByRole("button", { name: "Name", exact: true }).click();
      await page.getByRole("button", { name: "Name", exact: true }).click();
      await expect(rows(page).first()).toContainText("users.accepts_fax");
      await rows(page).first().press("Enter");
      await expect(panel(page)).toContainText("not_null_users_accepts_fax");
      await page.reload();
      await expect(panel(page)).toContainText("marketing_contacts.fax_allowed");
      // An export makes up its readers' names anew.
      const unnamed = (text) => text.replace(/user-\w+|[\w-]+@example.com/g, "");
      expect(unnamed(await downloaded(page, "CSV"))).toBe(
        unnamed(demo.run("stale", "--format=csv")),
      );
    });

    both(
      "broken fields and unresolved SQL are listed with their places",
      async ({ page, home }) => {
        await page.goto(`${home}#/broken`);
        await expect(
          page.getByRole("region", { name: "Broken" }).getByRole("listitem"),
        ).toHaveCount(7);
        await expect(page.getByText("if that is what was meant")).toContainText("overdue_amount");
        await page.getByRole("link", { name: "Unresolved" }).click();
        await expect(
          page.getByRole("region", { name: "Gaps in the lineage" }).locator("mark"),
        ).toHaveText("oops");
      },
    );

    both("markup in a description, a name or the SQL stays text", async ({ page, home }) => {
      await page.goto(home);
      await page.getByRole("combobox").press("Control+k");
      await enter(page.getByRole("dialog").getByRole("combobox"), "merchants kind:model");
      await page.getByRole("option", { name: MARKUP }).click();
      await expect(panel(page).locator(".description")).toHaveText(MARKUP);
      await card(page, "merchants").getByRole("button", { name: MARKUP }).click();
      await panel(page).getByRole("button", { name: "SQL" }).click();
      await expect(panel(page).locator("mark")).toHaveText("'é' || merchant_id");
      await expect(panel(page).getByLabel("SQL")).toContainText("<script>");
      expect(await page.evaluate(() => [window.ran, document.images.length])).toEqual([
        undefined,
        0,
      ]);
    });

    both("a column may have any name", async ({ page, home }) => {
      await page.goto(`${home}#/trace?model=stg_branches`);
      await card(page, "stg_branches").getByRole("button", { name: "constructor" }).click();
      await expect(panel(page)).toContainText(/It has no description.*0\s*directly/s);
    });

    both(
      "a broken tile is marked on the canvas, and a Look goes by its title",
      async ({ page, home }) => {
        await page.goto(`${home}#/trace?model=dashboard.risk`);
        await expect(
          card(page, "dashboard.risk").getByRole("button", { name: ", broken" }),
        ).toHaveText([/Total overdue|Alerts by severity/, /Total overdue|Alerts by severity/]);
        await page.goto(`${home}#/stale?filter=by+tier`);
        await expect(rows(page)).toContainText(["Customers by tier"]);
      },
    );

    both("the theme follows the system until one is chosen", async ({ page, home }) => {
      test.skip(IS_FIREFOX, "its driver cannot change the system's theme");
      await page.emulateMedia({ colorScheme: "dark" });
      await page.goto(home);
      await page.getByRole("button", { name: "Light theme" }).click();
      await page.reload();
      await expect(page.locator("html")).toHaveAttribute("data-theme", "light");
    });
  });
}
