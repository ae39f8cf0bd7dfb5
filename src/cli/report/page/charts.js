// The sections that Chart.js draws: the roofline, rates over time, and load.

const charts = new Set();
const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function dropStaleCharts() {
  for (const stale of [...charts].filter((each) => !each.canvas.isConnected)) {
    stale.destroy();
    charts.delete(stale);
  }
}

// `description` says in words what the picture shows.
function chart(kind, description, { type, data, scales, plugins, interaction }) {
  if (typeof Chart === "undefined") {
    return missing(`simtlab was built without Chart.js. ${description}`);
  }
  const canvas = el("canvas", { role: "img", "aria-label": description });
  queueMicrotask(() => { // by when it has a place, and so a size
    dropStaleCharts();
    if (!canvas.isConnected) return;
    Chart.defaults.color = colour("muted");
    Chart.defaults.borderColor = colour("rule");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    charts.add(new Chart(canvas, { type, data, options: {
      animation: false, maintainAspectRatio: false, locale: "en", scales, interaction,
      plugins: { legend: { display: false }, ...plugins },
    } }));
  });
  return el(`div.chart.${kind}`, canvas);
}

const emptyFigure = (title) => el("figure", el("figcaption", el("b", title)), note("None."));
const axisTitle = (words) => ({ display: true, text: words });
const shortTicks = { maxTicksLimit: 6, maxRotation: 0,
                     callback: (value) => (value < 1000 ? brief(value) : scaled(value, "")) };

const WORK = {
  float: ["Single and half precision", "float.operations"],
  double: ["Double precision", "double.operations"],
  tensor: ["Tensor multiply-adds", "tensor.multiply_adds"],
  int: ["Integer", "int.operations"],
};

// Integer work is mostly addresses, so it is the subject only where there is no other.
function mainWork(kernel) {
  const use = (kind) => kernel.count(WORK[kind][1]) / kernel.run.peaks[kind] || 0;
  const best = ["float", "double", "tensor"].sort((a, b) => use(b) - use(a))[0];
  return use(best) ? best : "int";
}

function decades(title, low, high) {
  return {
    type: "logarithmic", title: axisTitle(title), min: 10 ** low, max: 10 ** high,
    afterBuildTicks: (axis) => {
      axis.ticks = Array.from({ length: high - low + 1 }, (_, i) => ({ value: 10 ** (low + i) }));
    },
    ticks: { ...shortTicks, maxTicksLimit: 12 },
  };
}

function rooflineChart(kernel, kind) {
  const { peaks, kernels } = kernel.run;
  const peak = peaks[kind];
  const pointOf = (each, level) => {
    const work = each.count(WORK[kind][1]);
    return { x: ratio(work, each.figures[`${level}Bytes`]), y: ratio(work, each.figures.seconds),
             name: clipped(each.short, 40), chosen: each === kernel };
  };
  const shown = [kernel, ...kernels.slice(0, 20).filter((each) => each !== kernel)];
  const levels = [["dram", "DRAM", "red", "circle"], ["l2", "L2", "blue", "rectRot"]]
    .map(([level, name, hue, shape]) => ({
      name, hue, shape, rate: peaks[level],
      points: shown.map((each) => pointOf(each, level)).filter(({ x, y }) => x > 0 && y > 0),
    }));
  const points = levels.flatMap((level) => level.points);
  const xs = [...points.map(({ x }) => x), ...levels.map(({ rate }) => peak / rate)];
  const left = Math.floor(Math.log10(Math.min(...xs) / 2));
  const right = Math.ceil(Math.log10(Math.max(...xs) * 2));
  const low = Math.floor(Math.log10(Math.min(peak / 50, ...points.map(({ y }) => y / 2))));
  const high = Math.ceil(Math.log10(1.2 * Math.max(peak, ...points.map(({ y }) => y))));
  const datasets = levels.flatMap(({ name, hue, shape, rate, points: own }) => [
    { label: name, data: own, pointStyle: shape, borderColor: colour(hue), pointHoverRadius: 9,
      pointRadius: own.map(({ chosen }) => (chosen ? 8 : 4)),
      backgroundColor: own.map(({ chosen }) => (chosen ? colour(hue) : "transparent")) },
    { showLine: true, borderColor: colour(hue), borderWidth: 2, pointRadius: 0, pointHitRadius: 0,
      data: [{ x: 10 ** left, y: rate * 10 ** left }, { x: peak / rate, y: peak },
             { x: 10 ** right, y: peak }] },
  ]);
  const reached = pointOf(kernel, "dram").y;
  const summary = `It does ${scaled(reached, "op/s")}, ${percent(reached / peak)} of the ` +
    `${scaled(peak, "op/s")} peak.`;
  const label = ({ raw, dataset }) =>
    `${raw.name}: ${scaled(raw.y, "op/s")}, ${brief(raw.x)} for each ${dataset.label} byte`;
  return [
    chart("tall", summary, {
      type: "scatter", data: { datasets },
      scales: { x: decades("operations a byte", left, right),
                y: decades("operations a second", low, high) },
      plugins: { tooltip: { filter: ({ raw }) => raw.name, callbacks: { label } } },
    }),
    el("div.legend", levels.map(({ name, hue, rate }) =>
      el("span", swatch(hue), `${name} traffic, roof ${scaled(rate, "B/s")}`))),
    note(summary, !kernel.figures.dramBytes && " It moved nothing to or from DRAM.",
      shown.length > 1 && " Hollow marks are other kernels.",
      kind === "tensor" ? " The peak is for 16-bit inputs."
        : " An operation is one lane's instruction in that unit, comparisons included.",
      " A multiply-add counts once, so a data sheet's peak is twice this one."),
  ];
}

function rooflineSection(kernel) {
  const { run } = kernel;
  if (!kernel.figures.seconds) return lacking(run, "roofline");
  const kinds = Object.keys(WORK)
    .filter((kind) => run.peaks[kind] > 0 && kernel.count(WORK[kind][1]) > 0);
  if (!(run.peaks.dram > 0 && run.peaks.l2 > 0)) return lacking(run, "configuration to give peaks");
  if (!kinds.length) return missing("This kernel did no arithmetic.");
  const figure = el("div");
  const draw = (kind) => fill(figure, rooflineChart(kernel, kind));
  const first = kinds.includes(mainWork(kernel)) ? mainWork(kernel) : kinds[0];
  draw(first);
  return [el("div.controls", chooser("Work", kinds.map((kind) => [kind, WORK[kind][0]]), first, draw)),
          figure];
}

// For each of a run's intervals: where it starts, and its rates.
function intervalsOf(run) {
  const series = record(run.stats.series);
  let end = 0;
  return list(series.cycles).map((cycles, i) => {
    const of = (name) => list(series[name])[i];
    const seconds = of("time_ns") / 1e9;
    const start = end;
    end += number(cycles);
    return { start, end, ipc: ratio(of("warp_instructions"), cycles),
             dram: ratio(of("dram_bytes") / 1e9, seconds), watts: ratio(of("joules"), seconds) };
  }).filter(({ start, end: stop }) => stop > start);
}

function timeSection(run) {
  const intervals = intervalsOf(run);
  if (!intervals.length) return lacking(run, "rates over time");
  const all = RUNS.flatMap(intervalsOf); // two runs share their axes
  const rate = (key, title, hue, peak) => {
    const highest = most(intervals, (each) => each[key] || 0);
    if (!highest) return emptyFigure(title);
    const words = `highest ${brief(highest)}${peak > 0 ? ` of ${brief(peak)}` : ""}`;
    const data = intervals.map((each) => ({ x: each.start, y: each[key] }));
    data.push({ x: intervals.at(-1).end, y: intervals.at(-1)[key] });
    return el("figure", el("figcaption", el("b", title), ` ${words}`),
      chart("short", `${title}: ${words}`, {
        type: "line", interaction: { mode: "nearest", axis: "x", intersect: false },
        data: { datasets: [{ data, stepped: true, fill: true, pointRadius: 0, borderWidth: 1.5,
                             borderColor: colour(hue), backgroundColor: `${colour(hue)}30` }] },
        scales: {
          x: { type: "linear", min: 0, max: most(all, (each) => each.end),
               ticks: { ...shortTicks, includeBounds: false },
               title: axisTitle("cycles with a kernel in flight") },
          y: { min: 0, suggestedMax: most(all, (each) => each[key] || 0), ticks: shortTicks },
        },
        plugins: { tooltip: { callbacks: { title: ([{ raw }]) => `cycle ${whole(raw.x)}` } } },
      }));
  };
  return el("div.figures",
    rate("ipc", "IPC", "green", run.peaks.ipc),
    rate("dram", "DRAM, GB/s", "red", run.peaks.dram / 1e9),
    rate("watts", "Power, W", "orange"));
}

function loadFigure(items, key, title, noun, hue) {
  const values = items.map((item) => number(item[key]));
  const idle = values.filter((value) => !value).length;
  if (idle === values.length) return emptyFigure(title);
  const words = `the busiest has ${(most(values) * values.length / sum(values)).toFixed(2)}× the mean` +
    (idle ? `; ${idle} of ${values.length} have none` : "");
  return el("figure", el("figcaption", el("b", title), ` ${words}`),
    chart("short", `${title}: ${words}`, {
      type: "bar", interaction: { mode: "index", intersect: false },
      data: { labels: values.map((_, i) => i),
              datasets: [{ data: values, backgroundColor: colour(hue), categoryPercentage: 0.95 }] },
      scales: { x: { grid: { display: false }, title: axisTitle(noun),
                     ticks: { maxTicksLimit: 8, maxRotation: 0 } },
                y: { min: 0, ticks: { ...shortTicks, precision: 0 } } },
      plugins: { tooltip: { callbacks: { title: ([{ label }]) => `${noun} ${label}` } } },
    }));
}

function loadSection(kernel) {
  const cores = records(kernel.profile.cores);
  const partitions = records(kernel.profile.partitions);
  if (!cores.length && !partitions.length) return lackingDetail(kernel, "load by core or partition");
  return el("div.figures",
    cores.length > 0 && loadFigure(cores, "instructions", "Instructions", "core", "green"),
    partitions.length > 0 && [
      loadFigure(partitions, "requests", "L2 requests", "partition", "blue"),
      loadFigure(partitions, "dram_sectors", "DRAM sectors", "partition", "red"),
    ]);
}
