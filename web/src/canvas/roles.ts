export interface Role {
  meaning: string;
  /** For a diagram that is downloaded. The page takes its colours from the theme. */
  colour: string;
  /** Lines differ in more than colour, so that they can be told apart in grey. */
  dashes?: string;
}

export const ROLES: Record<string, Role> = {
  direct: { meaning: "Its values flow in", colour: "#6366f1" },
  indirect: {
    meaning: "It steers the values, as in a CASE condition",
    colour: "#0891b2",
    dashes: "8 4",
  },
  auxiliary: {
    meaning: "It decides the rows, as in a join or a filter",
    colour: "#d97706",
    dashes: "3 3",
  },
  mentioned: { meaning: "It is named to no effect", colour: "#94a3b8", dashes: "1 3" },
  unknown: { meaning: "It may be used in any way", colour: "#dc2626", dashes: "9 3 2 3" },
};
