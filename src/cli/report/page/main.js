// Lays the sections out, and keeps them in step with the chosen kernels.

// A section is drawn for each run's chosen kernel, for each run, or once for the page.
const SECTIONS = [
  { id: "verdict", title: "Verdict", run: verdictSection, bare: true, always: true, subject: "" },
  PAIRED && { id: "differences", title: "Differences", page: differencesSection, always: true },
  { id: "roofline", title: "Roofline", kernel: rooflineSection, half: true },
  { id: "stalls", title: "Stalls", kernel: stallsSection, half: true },
  { id: "source", title: "Source", kernel: listingSection, stacked: true },
  { id: "memory", title: "Memory", kernel: memorySection, half: true },
  { id: "occupancy", title: "Occupancy", kernel: occupancySection, half: true },
  RUNS.some((run) => list(run.stats.features).length) &&
    { id: "system", title: "Whole system", run: featuresSection },
  { id: "time", title: "Over time", run: timeSection },
  { id: "load", title: "Load", kernel: loadSection },
  { id: "pipeline", title: "Pipeline", run: pipelineSection, stacked: true, subject: "one core" },
  { id: "launches", title: "Launches", run: launchesSection, stacked: true },
  { id: "counters", title: "Counters", page: countersSection, always: true },
].filter((section) => section && (section.always || RUNS.some((run) => run.kernel)));

const runLetter = (run) => PAIRED && el(`span.letter.${run.letter}`, run.letter);

// Statistics that someone has edited may spoil one section, but not the page.
function attempt(draw, subject) {
  try {
    return draw(subject);
  } catch (error) {
    console.error(error);
    return missing(`This could not be drawn from these statistics: ${error.message}`);
  }
}

function drawSection(section) {
  const subjectOf = (run) => el("span.subject", runLetter(run),
    section.kernel ? run.kernel?.short : PAIRED ? run.label : section.subject ?? "the whole run");
  const contentOf = (run) => (section.run ? attempt(section.run, run)
    : !run.kernel ? missing("This run launched no kernels.")
      : run.kernel.timed === run.timed ? attempt(section.kernel, run.kernel) : missing(NOT_TIMED));
  const heading = el("div.heading", el("h2", section.title),
    !PAIRED && !section.page && subjectOf(RUNS[0]));
  fill(byId(section.id), heading, section.page ? attempt(section.page)
    : !PAIRED ? contentOf(RUNS[0])
      : el(section.stacked ? "div.stacked" : "div.pair",
        RUNS.map((run) => el("div", subjectOf(run), contentOf(run)))));
  if (section.id === "source") {
    for (const run of RUNS) run.selectInstruction?.(run.firstSelected);
  }
}

function redraw(wanted) {
  SECTIONS.filter(wanted).forEach(drawSection);
}

// The other run follows to its kernel of the same name, unless it is the one being set against A.
function chooseKernel(kernel, follow) {
  const before = RUNS.map((run) => run.kernel);
  for (const run of RUNS) {
    const namesake = follow && run.kernels.find(({ name }) => name === kernel.name);
    run.kernel = run === kernel.run ? kernel : namesake || run.kernel;
    if (run.kernel) run.chooser.querySelector("select").value = run.kernels.indexOf(run.kernel);
  }
  if (RUNS.some((run, i) => run.kernel !== before[i])) redraw((section) => !section.run);
}

function goTo(node) {
  node.focus({ preventScroll: true });
  (node.closest(".stacked > div") ?? node.closest("section")).scrollIntoView();
}

function showKernel(kernel, id) {
  chooseKernel(kernel, true);
  goTo(byId(id));
}

function showInstruction(kernel, pc) {
  chooseKernel(kernel, true);
  goTo(kernel.run.selectInstruction(pc));
}

function showLaunch(run, launch) {
  const title = `Launch ${launch.order + 1}${PAIRED ? ` of ${run.letter}` : ""}`;
  Object.assign(counterView, { scope: "launch", launch: { title, counters: launch.counters } });
  redraw((section) => section.id === "counters");
  goTo(byId("counters"));
}

function runSummary(run) {
  const { stats, count, figures } = run;
  const unrepeatable = text(stats.host?.unrepeatable);
  const incomplete = text(stats.host?.incomplete);
  const mark = about(stats.total);
  return el("div.run",
    PAIRED && el("span.subject", runLetter(run), run.label),
    el("div.tiles",
      tile(text(run.config["gpu.product"]) || "GPU", text(stats.gpu) || NONE),
      tile(`of ${plural(run.kernels.length, "kernel")}`,
        plural(run.launches.length, "launch", "launches")),
      run.timed && [tile(`${mark}${whole(count("cycles"))} cycles`, mark + duration(count("time_ns"))),
        figures.watts > 0 && tile(`${mark}${whole(figures.watts)} W on average`,
          mark + scaled(count("energy.total"), "J"))],
      tile(run.timed ? "warp instructions" : "warp instructions, with no timing",
        scaled(count("warp_instructions"), ""))),
    mark && note(`An estimate from --sample, whose cycles are within ${percent(marginOf(stats.total))}. ` +
      `${percent(1 - count("estimate.warp_instructions") / count("warp_instructions"))} of the instructions ` +
      "were timed. Every figure on this page is estimated from those, but for counts of instructions."),
    run.untimed > 0 && note(`${run.launches.length - run.untimed} of ${run.launches.length} ` +
      "launches were timed. Time and energy leave out the others."),
    incomplete && note(`These figures may not be the whole run's: ${incomplete}.`),
    run.timed && unrepeatable && note(`Another run may give other cycles: ${unrepeatable}.`));
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  fill(byId("theme"), dark ? "Light" : "Dark");
}

function start() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const switchTheme = (dark) => {
    setTheme(dark);
    redraw(({ id }) => ["roofline", "time", "load"].includes(id)); // a canvas keeps its colours
  };
  setTheme(system.matches);
  system.addEventListener("change", () => switchTheme(system.matches));
  byId("theme").onclick = () => switchTheme(document.documentElement.dataset.theme !== "dark");

  const [first, second] = RUNS;
  if (second) {
    second.kernel = second.kernels.find(({ name }) => name === first.kernel?.name) ?? second.kernel;
  }
  for (const run of RUNS.filter((each) => each.kernel)) {
    const options = run.kernels.map((kernel, i) =>
      [i, `${clipped(kernel.short, 60)} (${
        kernel.timed === run.timed ? percent(kernel.share) : "not timed"})`]);
    run.chooser = chooser(runLetter(run) || "Kernel", options, run.kernels.indexOf(run.kernel),
      (place) => chooseKernel(run.kernels[place], run === first));
  }
  if (first.kernel) document.title = `${clipped(first.kernel.short, 60)}: simtlab report`;
  fill(byId("version"), DATA.version);
  fill(byId("runs"), RUNS.map(runSummary));
  fill(byId("choosers"), RUNS.map((run) => run.chooser));
  fill(byId("links"), SECTIONS.map(({ id, title }) => el("a", { href: `#${id}` }, title)));
  fill(byId("sections"), SECTIONS.map(({ id, title, half, bare }) =>
    el(`section.${half && !PAIRED ? "half" : ""}.${bare ? "bare" : ""}`,
      { id, tabindex: -1, "aria-label": title })));
  redraw(() => true);
}

start();
