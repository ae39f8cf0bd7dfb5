// One kernel's stalls, memory traffic and occupancy.

function stallsSection(kernel) {
  const slots = kernel.count("issue.slots");
  if (!slots) return lacking(kernel.run, "stall breakdown");
  const stalls = Object.keys(kernel.counters).filter((name) => name.startsWith("stall."))
    .map((name) => [name.slice("stall.".length), kernel.count(name) / slots, meaning(name)])
    .sort((a, b) => b[1] - a[1]);
  const parts = [["issued", kernel.count("issue.used") / slots, "An instruction issued"], ...stalls];
  const groups = STALL_GROUPS.map(([name, hue]) =>
    [sum(parts.filter(([stall]) => stallColour(stall) === hue), ([, share]) => share), hue, name]);
  const listed = parts.filter(([, share], i) => !i || share >= 0.001);
  const widest = most(listed, ([, share]) => share);
  return [
    el("div.stack", bar(...groups)),
    el("div.legend", groups.filter(([share]) => share >= 0.001).map(([share, hue, name]) =>
      el("span", swatch(hue), `${name} ${percent(share)}`))),
    el("div.meters.stalls", listed.map(([stall, share, help]) =>
      meter([el("b", stall), el("small", help)], share / widest, percent(share), stallColour(stall)))),
    note(`Shares of ${whole(slots)} issue slots: every chance that a scheduler had to issue.`),
  ];
}

function memorySection(kernel) {
  const { run, count, figures } = kernel;
  if (!figures.seconds) return lacking(run, "memory traffic");
  const bytes = (sectors) => scaled(SECTOR_BYTES * sectors, "B");
  const level = (name, ...lines) =>
    el("div.level", el("b", name), lines.filter(Boolean).map((line) => el("span", line)));
  const flow = (words, use, hue) => el("div.flow", el("span", words), use >= 0 &&
    el("span.use", bar([use, hue]), `${percent(use)} of peak`));
  const hits = (share, of) => (share >= 0 ? `${percent(share)} of ${of} hit` : `no ${of}`);
  const others = [["local.sectors", "local"], ["global.atomic_sectors", "atomic"],
                  ["texture.accesses", "texture"]]
    .filter(([name]) => count(name)).map(([name, word]) => `, ${bytes(count(name))} ${word}`);
  const linked = count("link.bytes_in", "link.bytes_out");
  return [
    el("div.hierarchy",
      el("div.levels",
        level("Global accesses",
          `${whole(count("global.loads"))} loads, ${whole(count("global.stores"))} stores`,
          figures.sectorsEach > 0 && `${brief(figures.sectorsEach)} sectors a request`),
        level("Shared memory", plural(count("shared.accesses"), "access", "accesses"),
          plural(count("shared.bank_conflicts"), "bank conflict"))),
      flow([`${bytes(count("global.load_sectors"))} loaded, `,
            `${bytes(count("global.store_sectors"))} stored`, others]),
      level("L1", hits(figures.l1Hits, "loads")),
      flow(`${scaled(figures.l2Bytes, "B")} at ${scaled(figures.l2Rate, "B/s")}`,
        figures.l2Rate / run.peaks.l2, "blue"),
      level("L2", hits(figures.l2Hits, "accesses")),
      flow(`${bytes(count("dram.reads"))} read, ${bytes(count("dram.writes"))} written, at ` +
        scaled(figures.dramRate, "B/s"), figures.dramRate / run.peaks.dram, "red"),
      level("DRAM", count("dram.requests")
        ? `${percent(count("dram.row_hits") / count("dram.requests"))} found their row open`
        : "not used")),
    linked > 0 && note(`${scaled(linked, "B")} also crossed the link to the host or another GPU.`),
    count("unified.faults") > 0 &&
      note(`Managed memory took ${plural(count("unified.faults"), "page fault")}.`),
  ];
}

function occupancySection(kernel) {
  const { run, longest, figures } = kernel;
  const { blocks, warps, limit } = record(longest.occupancy);
  if (!(warps > 0 && run.peaks.warps > 0)) return missing("These statistics have no occupancy.");
  const threads = warps * run.config["warp.width"];
  const resources = [
    ["threads", threads, "core.threads"],
    ["registers", threads * longest.registers, "core.registers"],
    ["shared memory", blocks * longest.shared_bytes, "shared.size"],
    ["block slots", blocks, "core.blocks"],
  ];
  const launched = list(longest.grid).reduce((product, size) => product * size, 1);
  const room = blocks * run.config["core.count"];
  return [
    el("div.tiles",
      tile("allowed", percent(warps / run.peaks.warps)),
      run.timed && tile("achieved, on busy cores", percent(figures.occupancy)),
      tile("is the limit", text(limit) || NONE)),
    el("p", `A core holds ${plural(blocks, "block")}, which is ${whole(warps)} of its ` +
      `${whole(run.peaks.warps)} warps. A thread has ${plural(longest.registers, "register")}, ` +
      `and a block ${whole(longest.shared_bytes)} bytes of shared memory.`),
    el("h4", "What those blocks take of a core"),
    el("div.meters", resources.map(([name, used, key]) =>
      meter(name === limit ? el("b", name) : name, used / run.config[key],
        `${whole(used)} of ${whole(run.config[key])}`, name === limit ? "orange" : "grey"))),
    note(`The grid has ${plural(launched, "block")} and the GPU holds ${whole(room)} at once, ` +
      `so it fills the GPU ${brief(launched / room)} times.`,
      kernel.launches.length > 1 && " This is the kernel's longest launch."),
  ];
}
