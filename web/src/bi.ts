// The BI tool's own words, and the API's keys that name it. All else speaks of the neutral model.

import type { Finding, Stale } from "./data/types";

export const TOOL = "BI tools";
/** The language in which the tool's datasets are declared. */
export const LANGUAGE = "LookML";

/** The kind of a chart that is saved by itself, outside a dashboard. */
export const CHART = "look";
export const DATASET = "view";
/** The kinds that lie between the warehouse and its charts. */
export const MODELLING_KINDS = [DATASET, "derived_table", "explore", "lookml_file"];

/** The key of the stale report's BI findings, which links to the Stale page use too. */
export const FINDINGS_KEY = "looker" satisfies keyof Stale;
export const declarationsOf = (finding: Finding): Finding["lookml"] => finding.lookml;
