import { defineConfig } from "vite";

// One classic script and one stylesheet: a page opened from a file can load no module.
export default defineConfig({
  oxc: { jsx: { runtime: "automatic" } },
  build: {
    assetsInlineLimit: Infinity,
    chunkSizeWarningLimit: 2000,
    cssCodeSplit: false,
    modulePreload: false,
    rolldownOptions: {
      input: "src/main.tsx",
      output: { format: "iife", entryFileNames: "app.js", assetFileNames: "app[extname]" },
    },
  },
});
