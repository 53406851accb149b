import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { defineConfig } from "@playwright/test";

// CHROMIUM, or one on the PATH, or else the one that `npx playwright install chromium` fetched.
const onPath = (process.env.PATH ?? "").split(delimiter).map((it) => join(it, "chromium"));
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);

// With BROWSER=firefox, the Firefox that is installed is driven over WebDriver BiDi.
// Playwright is pinned, since from 1.65 it sends a command that Firefox 157 does not know.
const browser =
  process.env.BROWSER === "firefox"
    ? ({
        browserName: "firefox",
        channel: "moz-firefox",
        launchOptions: { executablePath: process.env.FIREFOX },
      } as const)
    : { launchOptions: { executablePath } };

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 20_000 },
  use: { viewport: { width: 1280, height: 800 }, ...browser },
});
