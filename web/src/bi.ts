// The API's words for BI content, which are Looker's whatever the tool.

import type { Finding, Stale } from "./data/types";

/** The kind of a chart that is saved by itself, outside a dashboard. */
export const CHART = "look";
export const DATASET = "view";
/** The kinds that lie between the warehouse and its charts. */
export const MODELLING_KINDS = [DATASET, "derived_table", "explore", "lookml_file"];
/** What to call a kind when its nodes may be of several tools. */
export const NEUTRAL_NOUNS: Record<string, string> = {
  [CHART]: "chart",
  [DATASET]: "BI dataset",
  derived_table: "BI query",
  lookml_file: "BI file",
};

/** The key of the stale report's BI findings, which links to the Stale page use too. */
export const FINDINGS_KEY = "looker" satisfies keyof Stale;
export const declarationsOf = (finding: Finding): Finding["lookml"] => finding.lookml;
