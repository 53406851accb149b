// Breaks a name into the lines that fit a card. Any part may be what tells it apart, so none is cut.

/** canvas.css has the same fonts. */
export const TITLE_FONT = "600 13px Inter, system-ui, sans-serif";
export const ROW_FONT = "500 12.5px Inter, system-ui, sans-serif";

const ruler = document.createElement("canvas").getContext("2d")!;

export function wrapped(text: string, font: string, width: number): string[] {
  ruler.font = font;
  const fits = (line: string) => ruler.measureText(line).width <= width;
  const pieces = text.split(/(?<=[_. ])(?!_)/).flatMap((it) => (fits(it) ? [it] : [...it]));
  const lines = [""];
  for (const piece of pieces) {
    if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines;
}
