// The real binary, serving the demo, and a page that fails its test on any error or outside request.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

import { test as base, expect } from "@playwright/test";

const BINARY = resolve(process.env.LINEAGE ?? "../target/debug/lineage");
export const MARKUP = `<script>window.ran = 1</script><img src=x onerror="window.ran = 1">`;

export class Project {
  folder = mkdtempSync(join(tmpdir(), "explorer-"));
  servers = [];

  /** With SQL, it has that and nothing of the demo. */
  constructor(sql) {
    if (sql) writeFileSync(join(this.folder, "own.sql"), sql);
    this.run(...(sql ? ["ingest", "own.sql", "--dialect=bigquery"] : ["demo"]));
  }

  run(...flags) {
    return execFileSync(BINARY, flags, {
      cwd: this.folder,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 1 << 28,
    });
  }

  /** Publishes a snapshot in which `edit` has changed the models, which it is given by name. */
  publish(edit) {
    const path = join(this.folder, "lineage-demo/target/manifest.json");
    const manifest = JSON.parse(readFileSync(path, "utf8"));
    edit((name) => manifest.nodes[`model.bank.${name}`]);
    writeFileSync(path, JSON.stringify(manifest));
    this.run("ingest", path);
  }

  async serve(...flags) {
    const server = spawn(BINARY, ["serve", "--port=0", "--format=json", ...flags], {
      cwd: this.folder,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.servers.push(server);
    const [line] = await once(createInterface(server.stdout), "line");
    return `${JSON.parse(line).url}/`;
  }

  export(name, ...flags) {
    this.run("export", "--format=html", "-o", name, ...flags);
    return pathToFileURL(join(this.folder, name, "index.html")).href;
  }

  async stop() {
    await Promise.all(this.servers.splice(0).map((it) => it.kill() && once(it, "exit")));
  }
}

/** Its second snapshot has markup in a description, a name and the SQL, and one model that is partial. */
function withSecondSnapshot(project) {
  project.publish((model) => {
    model("merchants").description = MARKUP;
    const name = `"${MARKUP.replaceAll('"', '""')}"`;
    for (const [changed, item] of [
      ["merchants", `'é' || merchant_id as ${name}`],
      ["stg_cards", "oops as extra"],
      ["stg_branches", "1 as constructor"],
    ]) {
      model(changed).compiled_code = model(changed).compiled_code.replace(
        "select",
        () => `select ${item},`,
      );
    }
  });
  return project;
}

async function lend(project, use) {
  await use(project);
  await project.stop();
  rmSync(project.folder, { recursive: true });
}

export const test = base.extend({
  // Playwright reads a fixture's needs from its first parameter, which so has to be a pattern.
  /* eslint-disable no-empty-pattern */
  demo: [({}, use) => lend(withSecondSnapshot(new Project()), use), { scope: "worker" }],
  own: ({}, use) => lend(new Project(), use),
  urlOf: async ({}, use) => {
    const made = [];
    await use((sql, ...flags) => made[made.push(new Project(sql)) - 1].serve(...flags));
    for (const project of made) await lend(project, () => {});
  },
  expectedErrors: ({}, use) => use([]),
  url: [async ({ demo }, use) => use(await demo.serve()), { scope: "worker" }],
  site: [({ demo }, use) => use(demo.export("site")), { scope: "worker" }],
  page: async ({ page, expectedErrors }, use) => {
    const errors = [];
    page.on(
      "console",
      (it) =>
        ["error", "warning"].includes(it.type()) &&
        errors.push(`${it.text()} ${it.location().url}`),
    );
    page.on("pageerror", (it) => errors.push(it.message));
    page.on(
      "request",
      (it) => /^(http:\/\/127\.0\.0\.1:|file:|blob:|data:)/.test(it.url()) || errors.push(it.url()),
    );
    await use(page);
    await page.close();
    expect(errors.filter((error) => !expectedErrors.some((it) => error.includes(it)))).toEqual([]);
  },
});

export const card = (page, label) =>
  page.getByRole("application").getByRole("region", { name: label, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const ask = async (url, route, parameters = {}) =>
  (await fetch(`${url}api/v1/${route}?${new URLSearchParams(parameters)}`)).json();
export const panel = (page) => page.getByRole("complementary", { name: "Details" });
export const rows = (page) => page.getByRole("rowgroup").getByRole("row");

/** With the mouse, near its end, where others do not cross it. */
export async function clickWire(page, name) {
  const point = await page
    .getByRole("button", { name })
    .locator(".wire-reach")
    .evaluate((path) => {
      const { x, y } = path
        .getPointAtLength(path.getTotalLength() * 0.85)
        .matrixTransform(path.getScreenCTM());
      return [x, y];
    });
  await page.mouse.click(...point);
}

export const IS_FIREFOX = process.env.BROWSER === "firefox";

/** In Firefox, `fill` sets the value in a way that React does not see, so it is typed there. */
export async function enter(field, text) {
  if (!IS_FIREFOX) return field.fill(text);
  await field.press("ControlOrMeta+a");
  await field.pressSequentially(text);
}

export async function downloaded(page, name) {
  if (IS_FIREFOX) {
    // Its driver does not report the download of a blob, so the blob is read as it is offered.
    await page.evaluate(() => {
      const original = URL.createObjectURL;
      window.offered = new Promise((resolve) => {
        URL.createObjectURL = (blob) => {
          if (!blob.type.includes("javascript")) resolve(blob.text());
          return original(blob);
        };
      });
    });
    await page.getByRole("button", { name }).click();
    return page.evaluate(() => window.offered);
  }
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name }).click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}
