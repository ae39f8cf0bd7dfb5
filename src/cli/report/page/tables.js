// The launches, the features in use, the counters, and the differences between two runs.

// A column is {title, show(item), kind, sortBy(item)}; the last two are optional.
function table(columns, size, items) {
  const body = el("tbody");
  const pages = pager(size, (page) => fill(body, page.length
    ? page.map((item) => el("tr", columns.map(({ kind = "", show }) => el(`td.${kind}`, show(item)))))
    : el("tr", el("td", { colspan: columns.length }, "Nothing matches."))));
  const heads = columns.map(({ title, kind = "", sortBy }) => {
    const head = el(`th.${kind}`, { scope: "col" }, !sortBy ? title : button("sort", title, () => {
      const sign = head.getAttribute("aria-sort") === "descending" ? 1 : -1;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      pages.show([...items].sort((a, b) => sign * ((sortBy(a) || 0) - (sortBy(b) || 0))));
    }));
    return head;
  });
  pages.show(items);
  return [el("div.scroll", el("table", el("thead", el("tr", heads)), body)), pages.controls];
}

const numeric = (title, of, format) =>
  ({ title, kind: "figure", sortBy: of, show: (item) => format(of(item)) });

function launchesSection(run) {
  if (!run.launches.length) return missing("There were no launches.");
  const counter = (name) => (launch) => number(launch.counters[name]);
  const figure = (name) => (launch) => (launch.figures ??= figuresOf(run, launch.counters))[name];
  return table([
    numeric("#", (launch) => launch.order + 1, whole),
    { title: "Kernel", kind: "name", show: (launch) => [
      button("link", clipped(launch.kernel.short, 48), () => showKernel(launch.kernel, "roofline")),
      isUntimed(launch) && el("span.badge", "not timed"),
      isEstimate(launch.counters) && el("span.badge", `estimate ±${percent(marginOf(launch.counters))}`),
      launch.error && el("span.badge.bad", "did not finish")] },
    { title: "Grid", show: (launch) => extent(launch.grid) },
    { title: "Block", show: (launch) => extent(launch.block) },
    run.config["gpu.count"] > 1 && numeric("GPU", (launch) => launch.gpu, whole),
    run.timed && numeric("Start", (launch) => launch.start, whole),
    run.timed && numeric("Cycles", (launch) => (isUntimed(launch) ? NaN : counter("cycles")(launch)), whole),
    numeric("Instructions", counter("warp_instructions"), whole),
    numeric("Lane use", figure("laneUse"), percent),
    run.timed && numeric("IPC", figure("ipc"), brief),
    run.timed && numeric("DRAM", figure("dramRate"), (rate) => scaled(rate, "B/s")),
    { title: "Counters", show: (launch) => button("link.counters", "Show", () => showLaunch(run, launch)) },
  ].filter(Boolean), 15, run.launches);
}

function featuresSection(run) {
  const features = records(run.stats.features);
  if (!features.length) return missing("This run used none of these features.");
  return features.map(({ name, figures }) => [
    el("h4", name[0].toUpperCase() + name.slice(1)),
    el("div.tiles", figures.map(({ value, words, counter }) =>
      Object.assign(tile(words, value), { title: `${counter}: ${meaning(counter)}` }))),
  ]);
}

function exact(value) {
  if (typeof value !== "number") return value === undefined ? NONE : String(value);
  if (Number.isInteger(value)) return whole(value);
  return Math.abs(value) < 0.001 ? value.toExponential(3) : value.toPrecision(4);
}

// It outlives the section, which is drawn again for each kernel.
const counterView = { scope: "kernel", filter: "", all: false, launch: null };

// The columns of values for the chosen scope, as [title, values] pairs.
function counterColumns() {
  const { scope, launch } = counterView;
  if (scope === "launch") return [["Value", launch.counters]];
  return RUNS.map((run) => [PAIRED ? run.letter : "Value",
    { kernel: run.kernel?.counters ?? {}, total: run.stats.total, config: run.config }[scope]]);
}

function counterTable() {
  const columns = counterColumns();
  const isConfig = counterView.scope === "config";
  const valuesOf = (name) => columns.map(([, values]) => values[name] ?? (isConfig ? undefined : 0));
  const paired = columns.length === 2;
  const words = counterView.filter.toLowerCase().split(/\s+/);
  const known = isConfig ? [] : RUNS.flatMap((run) => Object.keys(run.stats.total));
  const names = [...new Set([...known, ...columns.flatMap(([, values]) => Object.keys(values))])]
    .filter((name) => words.every((word) => `${name} ${meaning(name)}`.toLowerCase().includes(word)))
    .filter((name) => {
      const [a, b] = valuesOf(name);
      return counterView.all || (paired ? a !== b : isConfig || a !== 0);
    }).sort();
  return table([
    { title: "Name", show: (name) => el("code", name) },
    ...columns.map(([title], i) => ({ title, kind: "figure", show: (name) => exact(valuesOf(name)[i]) })),
    paired && { title: "Change", kind: "figure", show: (name) => change(...valuesOf(name)) },
    { title: "Unit", kind: "muted", show: (name) => DATA.meanings[name]?.[0] },
    { title: "Meaning", kind: "meaning", show: meaning },
  ].filter(Boolean), 20, names);
}

function countersSection() {
  const scopes = [
    RUNS.some((run) => run.kernel) && ["kernel", "The chosen kernel"],
    ["total", "The whole run"],
    counterView.launch && ["launch", counterView.launch.title],
    ["config", "The configuration"],
  ].filter(Boolean);
  if (!scopes.some(([scope]) => scope === counterView.scope)) counterView.scope = "total";
  const results = el("div", counterTable());
  const set = (key, value) => {
    counterView[key] = value;
    fill(results, counterTable());
  };
  return [
    el("div.controls",
      el("input", { type: "search", placeholder: "Filter, such as l2 or stall", "aria-label": "Filter",
                    value: counterView.filter, oninput: ({ target }) => set("filter", target.value) }),
      chooser("Of", scopes, counterView.scope, (scope) => set("scope", scope)),
      el("label", el("input", { type: "checkbox", checked: counterView.all ? "" : undefined,
                                onchange: ({ target }) => set("all", target.checked) }),
        PAIRED ? " Also those that are equal" : " Also those that are zero")),
    results,
  ];
}

// The last of each says whether more is better (1), worse (-1) or neither (0).
const COMPARED = [
  ["Time", (of) => of.count("time_ns"), duration, -1],
  ["Cycles", (of) => of.count("cycles"), whole, -1],
  ["Warp instructions", (of) => of.count("warp_instructions"), whole, 0],
  ["IPC", (of) => of.figures.ipc, brief, 1],
  ["Lane use", (of) => of.figures.laneUse, percent, 1],
  ["Achieved occupancy", (of) => of.figures.occupancy, percent, 0],
  ["Sectors a request", (of) => of.figures.sectorsEach, brief, -1],
  ["Bank conflicts", (of) => of.count("shared.bank_conflicts"), whole, -1],
  ["L1 load hits", (of) => of.figures.l1Hits, percent, 0],
  ["L2 hits", (of) => of.figures.l2Hits, percent, 0],
  ["DRAM traffic", (of) => of.figures.dramBytes, (bytes) => scaled(bytes, "B"), -1],
  ["Energy", (of) => of.count("energy.total"), (joules) => scaled(joules, "J"), -1],
];

function comparison(title, subjects) {
  const untimed = ["Warp instructions", "Lane use"];
  const rows = COMPARED.map(([name, of, format, better]) => {
    const [a, b] = subjects.map((subject, i) =>
      (RUNS[i].timed || untimed.includes(name) ? of(subject) : NaN));
    const moved = Math.abs(b - a) > 0.005 * a ? Math.sign(b - a) * better : 0;
    return { name, a, b, format, kind: ["worse", "", "better"][moved + 1] };
  }).filter(({ a, b }) => a || b);
  return el("div", el("h4", title), table([
    { title: "Figure", show: ({ name }) => name },
    { title: "A", kind: "figure", show: ({ a, format }) => format(a) },
    { title: "B", kind: "figure", show: ({ b, format }) => format(b) },
    { title: "Change", kind: "figure", show: ({ a, b, kind }) => el(`span.${kind}`, change(a, b)) },
  ], COMPARED.length, rows));
}

function differencesSection() {
  const [a, b] = RUNS;
  const speed = ratio(a.count("time_ns"), b.count("time_ns"));
  const keys = Object.keys({ ...a.config, ...b.config })
    .filter((key) => a.config[key] !== b.config[key]);
  const settings = keys.slice(0, 8).map((key) =>
    el("li", el("code", key), ` ${exact(a.config[key])} → ${exact(b.config[key])}`));
  const names = a.kernel && b.kernel &&
    [...new Set(RUNS.map((run) => clipped(run.kernel.short, 30)))].join(" and ");
  return [
    el("p.lead", !(speed > 0) ? "One of the runs has no time to compare."
      : Math.abs(speed - 1) < 0.005 ? "The runs take the same time, to within 0.5%."
        : speed > 1 ? `B is ${speed.toFixed(2)}× as fast as A.`
          : `B takes ${(1 / speed).toFixed(2)}× as long as A.`),
    RUNS.some((run) => isEstimate(run.stats.total)) && note("That is an estimate, to within " +
      `${percent(sum(RUNS, (run) => marginOf(run.stats.total)))}.`),
    keys.length ? el("ul.settings", settings, keys.length > settings.length &&
      el("li", `and ${keys.length - settings.length} more, which Counters lists`))
      : note("Their configurations are the same."),
    el("div.pair", comparison("Whole run", RUNS),
      names && RUNS.some((run) => run.kernels.length > 1) &&
        comparison(["Kernel ", el("code", names)], RUNS.map((run) => run.kernel))),
  ];
}
