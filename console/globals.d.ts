// The libraries that every page loads with a script tag, as tsc should see them.
// uPlot declares its own global, along with types such as uPlot.Options.
import "uplot";

declare global {
  const htmx: typeof import("htmx.org").default;
}
