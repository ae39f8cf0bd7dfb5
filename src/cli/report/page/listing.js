// The source beside its instructions, with what each cost.

const CONTEXT_LINES = 2;
const COSTS = ["issued", "lanes", "waited_for", "diverged", "requests", "sectors", "least_sectors",
               "misses", "passes", "conflicts"];

function costOf(instructions) {
  const cost = Object.fromEntries(COSTS.map((key) => [key, sum(instructions, (one) => one[key])]));
  const stalls = new Map();
  for (const instruction of instructions) {
    for (const [stall, slots] of Object.entries(record(instruction.stalls))) {
      stalls.set(stall, number(stalls.get(stall)) + number(slots));
    }
  }
  cost.stalls = [...stalls].sort((a, b) => b[1] - a[1]);
  cost.slots = cost.issued + sum(cost.stalls, ([, slots]) => slots);
  return cost;
}

// The lines that have instructions, and a few round each, in the order of their files.
function linesOf(kernel) {
  const files = new Map();
  kernel.code.forEach(({ file, line }, pc) => {
    if (!kernel.sources[file] || !Number.isInteger(line)) return;
    if (!files.has(file)) files.set(file, new Map());
    const lines = files.get(file);
    if (!lines.has(line)) lines.set(line, []);
    lines.get(line).push(pc);
  });
  return [...files].flatMap(([file, coded]) => {
    const source = kernel.sources[file];
    const textOf = (line) => list(source.lines)[line - source.first];
    const shown = new Set(coded.keys());
    for (const line of coded.keys()) {
      for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
        if (textOf(near) !== undefined) shown.add(near);
      }
    }
    return [...shown].sort((a, b) => a - b).map((line) => {
      const pcs = coded.get(line) ?? [];
      return { source, line, pcs, label: line, cost: costOf(pcs.map((pc) => kernel.code[pc])),
               text: text(textOf(line) ?? "(the file could not be read)").replaceAll("\t", "    ") };
    });
  });
}

function costCells(cost, { all, widest, width }) {
  const laneUse = cost.lanes / (cost.issued * width);
  const cell = (words, bad) => el(`span.cell.${bad ? "bad" : ""}`, words);
  const parts = [["issued", cost.issued], ...cost.stalls];
  return [
    el("span.slots", cost.slots > 0 && [
      bar(...parts.map(([stall, slots]) => [slots / widest, stallColour(stall)])),
      percent(cost.slots / all)]),
    cell(cost.issued ? percent(laneUse) : "", laneUse < 0.75),
    cell(cost.requests ? brief(cost.sectors / cost.requests) : "",
      cost.least_sectors > 0 && cost.sectors >= 1.5 * cost.least_sectors),
    cell(cost.conflicts ? scaled(cost.conflicts, "").replace(" ", "") : cost.passes ? "0" : "",
      cost.conflicts > 0),
  ];
}

function costInWords(cost, { all, width }) {
  if (!cost.issued) return "Nothing was issued for it.";
  const stalls = cost.stalls.slice(0, 4).map(([stall, slots]) => `${stall} ${percent(slots / all)}`);
  return [
    `Issued ${plural(cost.issued, "time")} with ${percent(cost.lanes / (cost.issued * width))} of ` +
      "lanes active.",
    stalls.length && `Stalled here: ${stalls.join(", ")}.`,
    cost.waited_for && `Waiting for its result took ${percent(cost.waited_for / all)} of slots.`,
    cost.diverged && `Diverged ${plural(cost.diverged, "time")}.`,
    cost.requests && `${brief(cost.sectors / cost.requests)} sectors a request, where ` +
      `${brief(cost.least_sectors / cost.requests)} would do; ` +
      `${plural(cost.misses, "transaction")} missed the L1.`,
    cost.passes && `${plural(cost.passes, "pass", "passes")} through shared memory, ` +
      `${whole(cost.conflicts)} of them for bank conflicts.`,
  ].filter(Boolean).join(" ");
}

// `between` may give a row to go before an item.
function pane(kind, title, items, scale, select, between = () => false) {
  const widest = most(items, (item) => item.cost.slots);
  const rows = items.map((item) => el(`div.row.${item.cost.issued ? "" : "unused"}`,
    el("span.number", item.label), costCells(item.cost, { ...scale, widest }),
    el("code", clipped(item.text, 240))));
  const head = el("div.row.head", { "aria-hidden": true }, el("span.number"),
    el("span.slots", "Slots"), el("span.cell", "Lanes"), el("span.cell", "Sect."),
    el("span.cell", "Confl."), el("span.what", title));
  const letters = Math.min(most(items, (item) => item.text.length), 240);
  const box = el(`div.pane.${kind}`, { "aria-label": title, style: `--letters: ${letters}` },
    head, rows.map((row, i) => [between(items[i], items[i - 1]), row]));
  selectable(box, rows, select);
  return { box, mark: (places) => markRows(box, places.map((place) => rows[place])) };
}

function fileOrGap(line, before) {
  const path = text(line.source.file);
  if (line.source !== before?.source) return el("div.row.file", { title: path }, fileName(path));
  return line.line > before.line + 1 && el("div.row.gap", { "aria-hidden": true }, "⋯");
}

function listingSection(kernel) {
  const { run, code } = kernel;
  run.selectInstruction = null;
  if (!code.length) return lackingDetail(kernel, "listing");
  const lines = linesOf(kernel);
  const lineOf = new Map(lines.flatMap((line, place) => line.pcs.map((pc) => [pc, place])));
  const instructions = code.map((instruction, pc) =>
    ({ label: pc, text: text(instruction.text), cost: costOf([instruction]) }));
  const scale = { all: sum(instructions, (one) => one.cost.slots), width: run.config["warp.width"] };
  const detail = el("div.detail", { "aria-live": "polite" });
  const describe = (place, item) => fill(detail,
    el("div", el("b", place), " ", el("code", item.text.trim())),
    el("div", costInWords(item.cost, scale)));
  const selectLine = (place) => {
    const line = lines[place];
    left.mark([place]);
    right.mark(line.pcs);
    describe(`${fileName(text(line.source.file))}:${line.line}`, line);
  };
  const selectInstruction = (pc) => {
    left.mark(lineOf.has(pc) ? [lineOf.get(pc)] : []);
    right.mark([pc]);
    describe(`Instruction ${pc}`, instructions[pc]);
  };
  const left = pane("source", "Source", lines, scale, selectLine, fileOrGap);
  const right = pane("code", "Instructions", instructions, scale, selectInstruction);
  run.selectInstruction = (pc) => {
    if (lineOf.has(pc)) selectLine(lineOf.get(pc));
    else selectInstruction(pc);
    return lineOf.has(pc) ? left.box : right.box;
  };

  const advised = records(kernel.profile.verdict?.advice).find(({ pc }) => code[pc])?.pc;
  const hottest = most(instructions, (one) => one.cost.slots);
  run.firstSelected = advised ?? instructions.findIndex((one) => one.cost.slots === hottest);
  return [
    el("div.panes", lines.length > 0 && left.box, right.box),
    detail,
    el("div.legend", STALL_GROUPS.slice(0, -1).map(([name, hue]) => el("span", swatch(hue), name))),
    note("Select a line or an instruction, or use the arrow keys. Slots are its share of those " +
      "that this kernel's instructions used or stalled in; a stall is charged to the instruction " +
      "that waits. Lanes are the share active, Sect. is 32-byte sectors a request, and Confl. is " +
      "extra passes for bank conflicts.",
      !kernel.sources.some((source) => !/\.ptx$/.test(text(source.file)) && source.lines) &&
        " For CUDA source lines, compile with -lineinfo and leave the source where it was."),
  ];
}
