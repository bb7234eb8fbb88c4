// Draws each panel's chart from the JSON that the server puts beside it.

/**
 * @typedef {object} Chart
 * @property {string} unit
 * @property {number[]} times
 * @property {Array<{label: string, values: Array<number | null>, previous?: Array<number | null>, thin?: Record<number, number>, planned?: boolean, colour?: number}>} series
 * @property {{value: number, label: string}} [limit]
 * @property {Array<{time: number, text: string}>} [marks]
 * @property {number} [unfinished]
 * @property {boolean} zooms
 * @property {boolean} [log]
 * @property {Array<{value: number, label: string}>} [further]
 * @property {"ages" | "durations"} [across]
 */

/** @typedef {{plot: uPlot, chart: Chart, shape: string, source: string}} Drawing */

const height = 190;
const colours = 6;
const longestLabel = 36;
const lateBuckets = 6;
const tickSeconds = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400, 172800, 604800, 2592000, 7776000];
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const clock = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

/** @type {Map<Element, Drawing>} */
const drawings = new Map();

const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) drawings.get(target)?.plot.setSize({ width: target.clientWidth, height });
});

/** @param {string} name */
const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {number} value @param {string} unit */
function quantity(value, unit) {
  const scaled = value * ({ ratio: 100, "B/s": 0.001 }[unit] ?? 1);
  const number = scaled.toLocaleString("en", { maximumSignificantDigits: 3, notation: Math.abs(scaled) < 1e5 ? "standard" : "compact" });
  return number + ({ ratio: "%", ms: " ms", s: " s", "B/s": " kB/s", per_1k: "/1k", per_10k: "/10k" }[unit] ?? "");
}

/** Writes one of a chart's times, with its day if that is long before the last. @param {ArrayLike<number>} times @param {number} index */
function shortTime(times, index) {
  const day = times[times.length - 1] - times[index] > 43200 ? /** @type {const} */ ({ month: "short", day: "numeric" }) : {};
  return new Date(times[index] * 1000).toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** Writes a place on a horizontal axis that is not the clock. @param {Chart} chart @param {number} x */
function place(chart, x) {
  if (chart.across === "durations") return quantity(x / 1000, "ms");
  return chart.times[1] % 60 ? `${x} s` : `${x / 60} min`;
}

/** Limits of one value share a line. @param {Chart} chart */
function limits(chart) {
  /** @type {Map<number, string>} */
  const labels = new Map();
  for (const { value, label } of [...(chart.limit ? [chart.limit] : []), ...(chart.further ?? [])]) {
    const short = [...label].length > longestLabel ? `${[...label].slice(0, longestLabel - 11).join("")}…${[...label].slice(-10).join("")}` : label;
    labels.set(value, labels.has(value) ? `${labels.get(value)} · ${short}` : short);
  }
  return [...labels].map(([value, label]) => ({ value, label }));
}

/** A line's colour where it is not faded, for its legend and its cursor. @param {uPlot} plot @param {number} index */
const plainColour = (plot, index) => /** @type {() => string} */ (plot.series[index].points?.fill)?.() ?? "";

/** Fades a line wherever its samples are thin. @param {uPlot} plot @param {string} colour @param {Record<number, number>} [thin] */
function faded(plot, colour, thin) {
  const { left, width } = plot.bbox;
  if (!thin || !width || plot.scales.x.min == null) return colour;
  const gradient = plot.ctx.createLinearGradient(left, 0, left + width, 0);
  for (const [i, time] of plot.data[0].entries()) {
    const along = (plot.valToPos(time, "x", true) - left) / width;
    if (along >= 0 && along <= 1) gradient.addColorStop(along, i in thin ? `color-mix(in srgb, ${colour} 45%, transparent)` : colour);
  }
  return gradient;
}

/** Lists the round numbers between two ends. @param {number} min @param {number} max @param {number[]} digits */
function powers(min, max, digits) {
  const all = [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++) all.push(...digits.map((digit) => digit * 10 ** power));
  return all.filter((value) => value >= min && value <= max);
}

/** @param {Chart} chart @returns {uPlot.AlignedData} */
function columns(chart) {
  return [chart.times, ...chart.series.flatMap(({ values, previous }) => (previous ? [values, previous] : [values]))];
}

/** A value between two gaps has no line, so it gets a dot. @param {uPlot} plot @param {number} index */
function isolatedPoints(plot, index) {
  const values = /** @type {Array<number | null>} */ (plot.data[index]);
  return values.flatMap((value, i) => (value !== null && values[i - 1] == null && values[i + 1] == null ? [i] : []));
}

/** The colour that each label has on this page. @type {Map<string, number>} */
const pageColours = new Map();

/** Gives a label the colour that it has in other charts, unless this one has used that. @param {string[]} labels */
function pickColours(labels) {
  const known = labels.map((label) => pageColours.get(label));
  const picked = known.map((colour, i) => (known.indexOf(colour) === i ? colour : undefined));
  for (const [i, label] of labels.entries()) {
    for (let next = pageColours.size; picked[i] === undefined && next < pageColours.size + colours; next++) {
      if (!picked.includes(next % colours)) picked[i] = next % colours;
    }
    if (!pageColours.has(label)) pageColours.set(label, picked[i] ?? 0);
  }
  return picked;
}

/** @param {() => Chart} current @returns {uPlot.Series[]} */
function lines(current) {
  const chart = current();
  const picked = pickColours(chart.series.map(({ label }) => label));
  return chart.series.flatMap(({ label, previous, planned, colour }, i) => {
    const stroke = token(`series-${colour ? colour - 1 : (picked[i] ?? 0)}`);
    /** @type {uPlot.Series} */
    const line = {
      label,
      stroke: (plot) => faded(plot, stroke, current().series[i].thin),
      width: 1.75,
      points: { show: false, filter: isolatedPoints, size: 5, stroke, fill: stroke },
      value: (plot, _value, index, at) => {
        if (at === null && chart.across) return "";
        const point = at ?? [...plot.data[index]].findLastIndex((v) => v != null);
        const [shown, samples] = [plot.data[index][point], plot.series[index].dash ? undefined : current().series[i].thin?.[point]];
        // A line that has stopped must not pass for current.
        const since = at === null && !planned && point < plot.data[0].length - lateBuckets ? `, last at ${shortTime(plot.data[0], point)}` : "";
        return shown == null ? "–" : quantity(shown, chart.unit) + (samples ? ` (n=${samples})` : "") + since;
      },
    };
    if (planned) Object.assign(line, { dash: [5, 4], width: 1.25, paths: uPlot.paths.stepped?.({ align: 1 }) });
    if (chart.across === "durations") line.fill = `color-mix(in srgb, ${stroke} 14%, transparent)`;
    if (chart.across === "ages") Object.assign(line, { fill: stroke, width: 0, points: { show: false, fill: stroke }, paths: uPlot.paths.bars?.({ size: [0.42], align: i ? 1 : -1 }) });
    return previous ? [line, { ...line, label: `${label}, before`, stroke, width: 1, dash: [3, 4] }] : [line];
  });
}

/** Draws the limit, the operators' actions and the unfinished bucket. @param {uPlot} plot @param {Chart} chart */
function annotate(plot, chart) {
  const { ctx } = plot;
  const { left, top, width, height: tall } = plot.bbox;
  const scale = devicePixelRatio;
  /** @param {number[]} ends @param {number[]} dash */
  const rule = ([x0, y0, x1, y1], dash) => {
    ctx.setLineDash(dash.map((length) => length * scale));
    ctx.beginPath();
    ctx.moveTo(x0, y0);
    ctx.lineTo(x1, y1);
    ctx.stroke();
  };
  ctx.save();
  ctx.beginPath();
  ctx.rect(left, top, width, tall);
  ctx.clip();
  ctx.lineWidth = scale;
  ctx.strokeStyle = ctx.fillStyle = token("muted");
  if (chart.unfinished) {
    ctx.globalAlpha = 0.15;
    ctx.fillRect(plot.valToPos(chart.unfinished - (chart.times[1] - chart.times[0]), "x", true), top, width, tall);
    ctx.globalAlpha = 1;
  }
  ctx.font = `${11 * scale}px ${token("sans")}`;
  ctx.textAlign = "left";
  ctx.textBaseline = "top";
  for (const { time, text } of chart.marks ?? []) {
    const x = Math.min(plot.valToPos(time, "x", true), left + width - scale);
    rule([x, top, x, top + tall], [2, 3]);
    ctx.fillRect(x - 3 * scale, top, 6 * scale, 6 * scale);
    if (chart.across) ctx.fillText(text, x + 6 * scale, top);
  }
  /** @type {Array<{top: number, right: number}>} */
  const written = [];
  for (const limit of limits(chart).sort((a, b) => b.value - a.value)) {
    const [y, line] = [plot.valToPos(limit.value, "y", true), 13 * scale];
    ctx.strokeStyle = ctx.fillStyle = token("warn");
    rule([left, y, left + width, y], [6, 4]);
    // A label that would overprint another goes under its line, or else after the other.
    const isFree = (/** @type {number} */ at) => at >= top && written.every((other) => Math.abs(other.top - at) >= line);
    const labelTop = [y - line, y + 3 * scale].find(isFree) ?? Math.max(y - line, top);
    const x = Math.max(left + 4 * scale, ...written.filter((other) => Math.abs(other.top - labelTop) < line).map(({ right }) => right + line));
    ctx.setLineDash([]);
    Object.assign(ctx, { strokeStyle: token("surface"), lineWidth: 3 * scale, lineJoin: "round" }).strokeText(limit.label, x, labelTop);
    ctx.lineWidth = scale;
    ctx.fillText(limit.label, x, labelTop);
    written.push({ top: labelTop, right: x + ctx.measureText(limit.label).width });
  }
  ctx.restore();
}

/** Puts a dragged range in the URL, so that every panel follows. @param {uPlot} plot */
function zoomPage(plot) {
  const { left, width } = plot.select;
  if (width < 8 || !plot.over.matches(":hover")) return;
  const url = new URL(location.href);
  /** @param {number} position */
  const time = (position) => new Date(plot.posToVal(position, "x") * 1000).toISOString().replace(/\.\d+/, "");
  url.searchParams.delete("range");
  url.searchParams.set("from", time(left));
  url.searchParams.set("to", time(left + width));
  location.assign(url);
}

/** Replaces the axes that are not the clock, or not linear. @param {uPlot.Options} options @param {() => Chart} current */
function reshape({ scales = {}, axes = [], series, cursor = {} }, current) {
  const chart = current();
  /** @type {uPlot.Axis.Filter} */
  const filter = (_plot, ticks) => ticks;
  if (chart.log) {
    scales.y = { distr: 3, range: (_plot, min, max) => [Math.min(min ?? 1, 1) / 2, Math.max(max ?? 1, 8 * (current().limit?.value ?? 1)) * 1.5] };
    Object.assign(axes[1], { size: 64, filter, splits: /** @type {uPlot.Axis.Splits} */ ((_plot, _axis, min, max) => powers(min, max, [1])) });
  }
  if (!chart.across) return;
  delete cursor.sync;
  cursor.drag = { x: false, y: false };
  series[0].value = (_plot, x) => (x == null ? "–" : place(chart, x));
  axes[0].values = (_plot, ticks) => ticks.map((tick) => place(chart, tick));
  if (chart.across === "durations") {
    scales.x = { time: false, distr: 3, range: (_plot, min, max) => [min, max] };
    Object.assign(axes[0], { filter, splits: /** @type {uPlot.Axis.Splits} */ ((_plot, _axis, min, max) => powers(min, max, max / min > 300 ? [1] : [1, 3])) });
    delete axes[0].incrs;
  } else {
    scales.x = { time: false, range: (_plot, min, max) => [min - chart.times[1] / 2, max + chart.times[1] / 2] };
    axes[0].incrs = [1, 2, 5, 10, 20].map((steps) => steps * chart.times[1]);
  }
}

/** @param {HTMLElement} host @param {() => Chart} current */
function create(host, current) {
  const chart = current();
  const markText = Object.assign(document.createElement("div"), { className: "mark-text" });
  /** @type {uPlot.Axis} */
  const axis = { stroke: token("muted"), font: `11px ${token("sans")}`, grid: { stroke: token("line"), width: 1 }, ticks: { show: false } };
  /** @type {uPlot.Options} */
  const options = {
    width: host.clientWidth,
    height,
    cursor: { sync: { key: "page" }, y: false, points: { fill: plainColour, width: 0 }, drag: { x: true, y: false, setScale: !chart.zooms } },
    scales: { y: { range: (_plot, _min, max) => [0, Math.max(max ?? 0, ...limits(current()).map(({ value }) => value)) * 1.12 || (chart.unit === "ratio" ? 0.01 : 1)] } },
    legend: { markers: { stroke: plainColour, dash: (plot, index) => (plot.series[index].dash ? "dotted" : "solid") } },
    axes: [
      { ...axis, size: 26, space: 66, incrs: tickSeconds, values: [[86400, "{MMM} {D}"], [3600, "{WWW} {HH}:{mm}"], [60, "{HH}:{mm}"], [0.001, "{HH}:{mm}:{ss}"]] },
      { ...axis, size: ["per_10k", "per_1k", "B/s"].includes(chart.unit) ? 76 : 56, values: (_plot, ticks) => ticks.map((tick) => quantity(tick, chart.unit)) },
    ],
    series: [{ label: "At", value: (_plot, time) => (time == null ? "latest" : clock.format(time * 1000)) }, ...lines(current)],
    hooks: {
      draw: [(plot) => annotate(plot, current())],
      setSelect: chart.zooms ? [zoomPage] : [],
      setCursor: [
        (plot) => {
          const left = plot.cursor.left ?? -1;
          const near = (current().marks ?? []).filter(({ time }) => left >= 0 && Math.abs(plot.valToPos(time, "x") - left) < 10);
          markText.textContent = near.map(({ text }) => text).join("\n");
        },
      ],
    },
  };
  reshape(options, current);
  const plot = new uPlot(options, columns(chart), host);
  plot.root.append(markText);
  return plot;
}

/** Draws new charts and updates the rest in place, keeping the cursor and any hidden series. */
export function drawCharts() {
  for (const host of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-plot]"))) {
    const source = host.parentElement?.querySelector("[data-chart]")?.getAttribute("data-chart") ?? "";
    /** @type {Chart | null} */
    const chart = source ? JSON.parse(source) : null;
    const shape = JSON.stringify([darkScheme.matches, chart?.series.map(({ label, previous }) => [label, Boolean(previous)])]);
    const drawn = drawings.get(host);
    if (drawn && chart && drawn.shape === shape) {
      if (drawn.source !== source) Object.assign(drawn, { chart, source }).plot.setData(columns(chart));
      continue;
    }
    drawn?.plot.destroy();
    drawings.delete(host);
    if (chart) {
      drawings.set(host, { chart, shape, source, plot: create(host, () => drawings.get(host)?.chart ?? chart) });
      resizer.observe(host);
    }
  }
}

darkScheme.addEventListener("change", drawCharts);
