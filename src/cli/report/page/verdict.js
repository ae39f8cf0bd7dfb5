// What went wrong, what bounds each kernel, and what to change.

const KERNELS_AT_FIRST = 4;
const FINDINGS_AT_FIRST = 5;
const REMOVALS = new Map([
  ["bank-conflicts", "With no bank conflicts"],
  ["uncoalesced", "With every access coalesced"],
  ["cache-misses", "With no cache misses"],
]);

const spaced = (name) =>
  text(name).replaceAll("-", " ").replace(/\b(l2|dram|simt)\b/g, (word) => word.toUpperCase());

// The first instruction of a place such as "a.cu:15", or -1.
function pcAt(kernel, location) {
  const [, path, line] = /^(.*):(\d+)$/s.exec(location) ?? [];
  return kernel.code.findIndex((instruction) => {
    const file = text(kernel.sources[instruction.file]?.file);
    return instruction.line === Number(line) && (file === path || file.endsWith(`/${path}`));
  });
}

function sourceText(kernel, pc) {
  const { file, line } = kernel.code[pc] ?? {};
  const source = record(kernel.sources[file]);
  return text(list(source.lines)[line - source.first]).trim();
}

// A place in the source, which leads to the listing if that has it.
function quote(kernel, location, given) {
  const pc = !kernel ? -1 : kernel.code[given] ? given : pcAt(kernel, location);
  if (pc < 0) return location && el("div.quote", el("span", location));
  return el("div.quote",
    button("link", fileName(location) || `instruction ${pc}`, () => showInstruction(kernel, pc)),
    el("code", sourceText(kernel, pc) || text(kernel.code[pc].text)));
}

// The first few cards, and a button for more.
function someOf(items, atFirst, card, noun) {
  const cards = el("div.cards", items.slice(0, atFirst).map(card));
  const more = button("more", "", () => {
    const shown = cards.children.length;
    cards.append(...items.slice(shown, shown + 50).map(card));
    update();
  });
  const update = () => {
    const left = items.length - cards.children.length;
    more.hidden = !left;
    fill(more, `Show more (${plural(left, noun)} left)`);
  };
  update();
  return items.length > 0 && [cards, more];
}

function problemsOf(run) {
  const errors = run.launches.filter((launch) => text(launch.error)).map((launch) => ({
    kind: /deadlock/i.test(launch.error) ? "deadlock" : "did not finish",
    text: launch.error,
    kernel: launch.name,
    locations: [...new Set(launch.error.match(/[^\s(]+\.\w+:\d+/g))]
      .filter((location) => pcAt(launch.kernel, location) >= 0),
  }));
  return [...errors, ...records(run.stats.findings)];
}

function problemCard(run, problem) {
  const name = text(problem.kernel);
  const kernel = run.kernels.find((each) => each.name === name || each.short === name);
  return el("article.problem",
    el("div.heading", el("span.badge.bad", spaced(problem.kind) || "problem"),
      name && el("h3", { title: name }, shortName(name))),
    el("pre", text(problem.text)),
    [...new Set(list(problem.locations))].map((location) => quote(kernel, text(location))));
}

function adviceItem(kernel, advice) {
  const speedup = number(advice.speedup);
  const others = list(advice.also).map((location) => fileName(text(location)));
  const remarks = [
    text(advice.evidence),
    others.length > 0 && `Also at ${others.join(", ")}.`,
    speedup > 0 && `Without this, an estimated ${speedup.toFixed(speedup < 2 ? 2 : 1)}× as fast.`,
  ].filter(Boolean);
  return el("li",
    el("p", advice.cause && el("b.cause", spaced(advice.cause)), " ", text(advice.text)),
    quote(kernel, text(advice.location), advice.pc),
    remarks.length > 0 && note(remarks.join(" ")));
}

function wholeRunCard(run) {
  const advice = records(record(run.stats.verdict).advice);
  return advice.length > 0 && el("div.cards", el("article.run-advice",
    el("div.heading", el("h3", "The whole run")),
    el("ol.advice", advice.map((each) => adviceItem(null, each)))));
}

function whatIf(kernel) {
  const place = kernel.run.stats.profiles.indexOf(kernel.profile);
  const before = kernel.count("cycles");
  const rows = records(kernel.run.stats.what_if).map(({ removed, cycles }) => {
    const after = number(list(cycles)[place]);
    const gain = before / after;
    const words = Math.abs(gain - 1) < 0.005 ? "no gain"
      : gain > 1 ? `${gain.toFixed(2)}× as fast` : `${percent(after / before - 1)} slower`;
    return after > 0 && meter(REMOVALS.get(removed) ?? `Without ${spaced(removed)}`, after / before,
                              [el("b", words), `, ${whole(after)} cycles`], "green");
  }).filter(Boolean);
  return rows.length > 0 && el("div.what-if", el("h4", "What if? Simulated again"),
    el("div.meters", meter("As it is", 1, `${whole(before)} cycles`, "grey"), rows));
}

function kernelFacts(kernel) {
  const { run, figures, longest, timed } = kernel;
  const facts = [
    plural(kernel.launches.length, "launch", "launches"),
    longest.grid && `grid ${extent(longest.grid)}, block ${extent(longest.block)}`,
    !timed && `${whole(kernel.count("warp_instructions"))} warp instructions`,
    timed && `IPC ${brief(figures.ipc)}`,
    `${percent(figures.laneUse)} lane use`,
    timed && `DRAM at ${percent(figures.dramRate / run.peaks.dram)} of peak`,
    kernel.launches.some((launch) => launch.overlapped) &&
      "ran beside other kernels, which its counters include",
  ];
  return facts.filter(Boolean).join(" · ");
}

function kernelCard(kernel) {
  const { run } = kernel;
  const verdict = record(kernel.profile.verdict);
  const advice = records(verdict.advice);
  const leftOut = kernel.timed !== run.timed;
  return el("article.kernel",
    el("div.heading",
      el("h3", { title: kernel.name }, kernel.short),
      text(verdict.bound) && el("span.badge", spaced(verdict.bound)),
      isEstimate(kernel.counters) && el("span.badge", "estimate"),
      leftOut ? el("span.badge", "not timed") : el("span.share", bar([kernel.share, "blue"]), run.timed
        ? `${percent(kernel.share)} of the time, ${about(kernel.counters)}${duration(kernel.count("time_ns"))}`
        : `${percent(kernel.share)} of the instructions`)),
    text(verdict.text) ? el("p.lead", verdict.text)
      : leftOut ? missing(NOT_TIMED) : lacking(run, "verdict"),
    advice.length > 0 && el("ol.advice", advice.map((each) => adviceItem(kernel, each))),
    whatIf(kernel),
    el("div.facts", note(kernelFacts(kernel)),
      button("link.details", "Details", () => showKernel(kernel, "roofline"))));
}

function verdictSection(run) {
  const problems = problemsOf(run);
  return [
    someOf(problems, FINDINGS_AT_FIRST, (problem) => problemCard(run, problem), "problem"),
    Array.isArray(run.stats.findings) && !run.stats.findings.length &&
      el("p.clean", "--check found nothing."),
    run.kernels.length ? someOf(run.kernels, KERNELS_AT_FIRST, kernelCard, "kernel")
      : missing("The program launched no kernels, so there is nothing to explain."),
    wholeRunCard(run),
  ];
}
