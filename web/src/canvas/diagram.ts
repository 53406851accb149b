// The canvas as a file.
import type { Canvas, Reference } from "../data/types";
import { type Family, familyOf } from "../parts/Badges";
import { counted, number } from "../words";
import { arrowAt, type FoldShape, LINE_HEIGHT, type Shape, type Wire } from "./geometry";
import type { Layout, Point } from "./layout.worker";
import { ROLES } from "./roles";

const FILLS: Record<Family, string> = {
  model: "#eef2ff",
  source: "#f1f5f9",
  dataset: "#ecfeff",
  dashboard: "#fdf2f8",
};
const FONT = "Helvetica,Arial,sans-serif";
const MARGIN = 48;
const FAINT = 'fill="#64748b" font-size="11"';
/** It is more than a character of the caption takes on average. */
const CAPTION_LETTER = 7;

/** XML has no way to write a control character. */
const escaped = (text: string) =>
  text
    .replace(/[\p{Cc}\uFFFE\uFFFF]/gu, "\uFFFD")
    .replace(/[&<>"'\]]/g, (it) => `&#${it.charCodeAt(0)};`);

function text(x: number, y: number, lines: string[], style = ""): string {
  const spans = lines.map(
    (it, at) => `<tspan x="${x}" y="${y + at * LINE_HEIGHT}">${escaped(it)}</tspan>`,
  );
  return `<text ${style}>${spans.join("")}</text>`;
}

/** What a reader of the file could not otherwise know is missing. */
function caption({ cards, left_out: leftOut, is_cut_short: isCutShort }: Canvas): string {
  const nearest = `Only the nearest ${number(cards.length)} are drawn, which leaves out ${counted(leftOut, "node")}.`;
  return [leftOut && nearest, isCutShort && "There is more beyond this depth."]
    .filter(Boolean)
    .join(" ");
}

function stroke(role: string): string {
  return `fill="none" stroke="${ROLES[role]?.colour}" stroke-width="1.5" stroke-dasharray="${ROLES[role]?.dashes ?? "none"}"`;
}

function box({ card, title, rows, width, height, head }: Shape, { x, y }: Point): string {
  const others = card.columns.length - rows.length;
  return [
    `<rect x="${x}" y="${y}" width="${width}" height="${height}" rx="8" fill="#fff" stroke="#94a3b8" stroke-width="${card.distance ? 1 : 2.5}"/>`,
    `<rect x="${x + 2}" y="${y + 2}" width="${width - 4}" height="${head - 4}" rx="6" fill="${FILLS[familyOf(card.kind)]}"/>`,
    text(x + 10, y + 21, title, 'font-weight="bold"'),
    text(x + 10, y + head - 10, [card.noun], FAINT),
    ...rows.map((row) => text(x + 10, y + row.top + LINE_HEIGHT, row.lines)),
    others ? text(x + 10, y + height - 9, [`${others} more`], FAINT) : "",
  ].join("\n");
}

function pill({ fold, width, height }: FoldShape, { x, y }: Point): string {
  const names = escaped(fold.members.map((it) => it.label).join(", "));
  const frame = `<rect x="${x}" y="${y}" width="${width}" height="${height}" rx="12" fill="#fff" stroke="#94a3b8" stroke-dasharray="4 3"/>`;
  const lines = fold.text.split(/ (?=steps?$)/);
  const top = y + height / 2 + 4 - ((lines.length - 1) * LINE_HEIGHT) / 2;
  return `<g><title>${names}</title>${frame}${text(x + width / 2, top, lines, `text-anchor="middle" ${FAINT}`)}</g>`;
}

interface Drawing {
  shapes: Shape[];
  folds: FoldShape[];
  wires: Wire[];
  layout: Layout;
}

export function svg({ shapes, folds, wires, layout }: Drawing, trace: Canvas): string {
  const placed = [...shapes, ...folds].map((shape) => ({
    shape,
    x: 0,
    y: 0,
    ...layout.corners.get(shape.id),
  }));
  const note = caption(trace);
  const roles = Object.keys(ROLES).filter((role) => wires.some((it) => it.edge.role === role));
  const right = Math.max(
    roles.length * 110,
    note.length * CAPTION_LETTER,
    ...placed.map((it) => it.x + it.shape.width),
  );
  const gaps = [...layout.gaps.values()].flat().map((it) => it.y);
  const bottom =
    gaps.concat(placed.map((it) => it.y + it.shape.height)).reduce((a, b) => Math.max(a, b)) +
    MARGIN / 2;
  const [width, height] = [right + 2 * MARGIN, bottom + 2 * MARGIN];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="${-MARGIN} ${-MARGIN} ${width} ${height}" font-family="${FONT}" font-size="12" fill="#0f172a">`,
    `<rect x="${-MARGIN}" y="${-MARGIN}" width="${width}" height="${height}" fill="#fff"/>`,
    ...wires.map(
      ({ edge, path, end }) =>
        `<path d="${path}" ${stroke(edge.role)}/><path d="${arrowAt(end)}" fill="${ROLES[edge.role]?.colour}"/>`,
    ),
    text(0, -MARGIN / 2, [note], 'font-weight="bold"'),
    ...placed.map((it) => ("fold" in it.shape ? pill(it.shape, it) : box(it.shape, it))),
    ...roles.map(
      (role, at) =>
        `<path d="M${at * 110},${bottom + 8}h28" ${stroke(role)}/>${text(at * 110 + 34, bottom + 12, [role])}`,
    ),
    "</svg>\n",
  ].join("\n");
}

/** With every traced column, whatever is folded. */
export function dot(trace: Canvas): string {
  const { cards, edges } = trace;
  const port = ({ id, column }: Reference) => {
    const at = cards.findIndex((it) => it.id === id);
    return `n${at}:p${cards[at]!.traced.indexOf(column ?? "") + 1}`;
  };
  // Graphviz reads a backslash in a label as the start of an escape.
  const cell = (at: number, content: string, style = "") =>
    `<tr><td port="p${at}" align="left"${style}>${escaped(content || " ").replaceAll("\\", "\\\\")}</td></tr>`;
  const nodes = cards.map((card, at) => {
    const cells = [
      cell(0, card.label, ` bgcolor="${FILLS[familyOf(card.kind)]}"`),
      ...card.traced.map((name, row) => cell(row + 1, name)),
    ];
    return `  n${at} [label=<<table border="0" cellborder="1" cellspacing="0" cellpadding="5" color="#94a3b8">${cells.join("")}</table>>];`;
  });
  const arrows = edges.map(
    ({ from, to, role }) =>
      `  ${port(from)} -> ${port(to)} [color="${ROLES[role]?.colour}", style=${ROLES[role]?.dashes ? "dashed" : "solid"}, tooltip="${role}"];`,
  );
  return [
    "digraph lineage {",
    `  rankdir=LR; labelloc=t; fontname="${FONT}"; label="${caption(trace)}";`,
    `  node [shape=plain, fontname="${FONT}", fontsize=11];`,
    ...nodes,
    ...arrows,
    "}\n",
  ].join("\n");
}
