import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";

import { App } from "./App";
import { TITLE_FONT } from "./canvas/wrap";
import { queryClient } from "./data/queries";
import { onChangeElsewhere } from "./storage";
import "@xyflow/react/dist/base.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/frame.css";
import "./styles/pages.css";
import "./styles/canvas.css";
import "./styles/panel.css";

onChangeElsewhere("token", () => void queryClient.resetQueries());

// Cards measure their names, which takes the font.
void document.fonts.load(TITLE_FONT).finally(() =>
  createRoot(document.getElementById("root")!).render(
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>,
  ),
);
