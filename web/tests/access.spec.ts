// axe's rules of accessibility, on every page and in both themes.
import { AxeBuilder } from "@axe-core/playwright";
import { expect } from "@playwright/test";

import { test } from "./product";

const TRACE =
  "trace?model=model.bank.account_balances&column=balance&node=model.bank.account_balances";
const PAGES = [
  "?q=balance",
  "catalog",
  "model?model=model.bank.users",
  "trace",
  `${TRACE}&field=balance`,
  `${TRACE}&field=balance&tab=code&hide=unknown`,
  `${TRACE}&tab=columns&view=table`,
  "impact",
  "impact?model=model.bank.customer_overview&column=city",
  "stale?state=all&model=model.bank.users&column=accepts_fax",
  "broken",
  "unresolved",
  "diff",
  "nowhere",
];

for (const colorScheme of ["light", "dark"]) {
  test(`every page is accessible in the ${colorScheme} theme`, async ({
    page,
    url,
    demo,
    expectedErrors,
  }) => {
    expectedErrors.push("401");
    await page.emulateMedia({ colorScheme });
    const found = [];
    for (const address of [
      ...PAGES.map((it) => `${url}#/${it}`),
      await demo.serve("--token=0123456789abcdef"),
    ]) {
      await page.goto(address);
      await page.waitForFunction(
        () =>
          document.querySelector("main") && !document.querySelector(".loading, [aria-busy=true]"),
      );
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      found.push(
        ...violations.map(
          ({ id, nodes }) =>
            `${address.split("#")[1]}: ${id}: ${nodes[0].target} ${nodes[0].any[0]?.message}`,
        ),
      );
    }
    expect(found).toEqual([]);
  });
}
