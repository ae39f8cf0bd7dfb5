// Runs and kernels as the sections want them. A field that is missing or of the wrong type reads
// as empty, and a figure that cannot be worked out is NaN, which is shown as a dash.

const DATA = JSON.parse(byId("data").textContent);
const SECTOR_BYTES = 32;

const list = (value) => (Array.isArray(value) ? value : []);
const record = (value) => (value?.constructor === Object ? value : {});
const records = (value) => list(value).map(record);
const number = (value) => (typeof value === "number" ? value : 0);
const text = (value) => (typeof value === "string" ? value : "");
const sum = (items, of = (item) => item) => items.reduce((all, item) => all + number(of(item)), 0);
const most = (items, of = (item) => item) =>
  items.reduce((best, item) => Math.max(best, number(of(item))), 0);
const ratio = (part, all) => (all > 0 ? part / all : NaN);

// count("a", "b") is the sum of those counters.
const counting = (counters) => (...names) => sum(names, (name) => counters[name]);

const COUNTER_NAMES = [];
for (const [name, place] of Object.entries(DATA.places)) COUNTER_NAMES[place] = name;

function unpack(packed) {
  const counters = {};
  for (let i = 0; i < packed.length; i += 2) counters[COUNTER_NAMES[packed[i]]] = packed[i + 1];
  return counters;
}

function summed(launches) {
  const total = {};
  for (const launch of launches) {
    for (const [name, value] of Object.entries(launch.counters)) {
      total[name] = name.startsWith("area.") ? value : number(total[name]) + value;
    }
  }
  return total;
}

// Each a second, on one GPU at its configured clocks.
function peaksOf(config) {
  const set = (key) => number(config[key]);
  const clock = 1e6 * set("clock.core");
  const cores = set("core.count");
  const width = set("warp.width");
  const slots = set("core.schedulers") / (set("issue.interval") || 1);
  const lanes = (kind) => {
    const own = set(`${kind}.lanes`);
    const simd = set("simd.width");
    const each = !simd ? own : kind === "double" ? Math.min(own, simd) : simd;
    const units = Math.min(set(`${kind}.units`), set("core.schedulers"));
    return cores * clock * width * Math.min(units / Math.ceil(width / each), slots);
  };
  return {
    float: lanes("float"),
    double: lanes("double"),
    int: lanes("int") || lanes("float"),
    tensor: cores * clock * set("core.schedulers") * set("tensor.rate"),
    ipc: cores * slots,
    dram: set("memory.partitions") * set("dram.width") * 1e6 * set("clock.dram"),
    l2: set("memory.partitions") * set("l2.slices") * set("l2.width") * 1e6 * set("clock.l2"),
    warps: set("core.threads") / width,
  };
}

function figuresOf(run, counters) {
  const count = counting(counters);
  const seconds = count("time_ns") / 1e9;
  const dramBytes = SECTOR_BYTES * count("dram.reads", "dram.writes");
  const l2Bytes = SECTOR_BYTES * count("l2.accesses");
  const l1Loads = count("l1.accesses") - count("l1.writes");
  return {
    seconds,
    dramBytes,
    l2Bytes,
    dramRate: ratio(dramBytes, seconds),
    l2Rate: ratio(l2Bytes, seconds),
    ipc: ratio(count("warp_instructions") - count("untimed.warp_instructions"), count("cycles")),
    laneUse: ratio(count("thread_instructions"),
                   count("warp_instructions") * run.config["warp.width"]),
    l1Hits: 1 - ratio(count("l1.misses") - count("l1.write_misses"), l1Loads),
    l2Hits: 1 - ratio(count("l2.misses"), count("l2.accesses")),
    sectorsEach: ratio(count("global.load_sectors", "global.store_sectors"),
                       count("global.loads", "global.stores")),
    occupancy: ratio(
      count("core.warp_cycles") - count("core.exited_warp_cycles"),
      run.peaks.warps * count("core.busy_cycles"),
    ),
    watts: ratio(count("energy.total"), seconds),
  };
}

// "void ns::f<int>(float*)" gives "ns::f<int>".
function shortName(name) {
  let depth = 0;
  for (let i = name.length - 1; i > 0 && name.endsWith(")"); i--) {
    depth += (name[i] === ")") - (name[i] === "(");
    if (!depth) return name.slice(0, i).replace(/^void /, "");
  }
  return name;
}

// Left out by --time-kernels.
const isUntimed = (launch) => launch.timed === false;

// Marks what --sample estimated.
const isEstimate = (counters) => number(counters["estimate.warp_instructions"]) > 0;
const about = (counters) => (isEstimate(counters) ? "~" : "");
const marginOf = (counters) => ratio(number(counters["estimate.margin"]), number(counters.cycles)) || 0;

function makeKernel(run, profile, launches) {
  const counters = profile.counters?.length ? unpack(profile.counters) : summed(launches);
  const weigh = (of) => number(of[run.timed ? "cycles" : "warp_instructions"]);
  const timed = run.timed && !(launches.length && launches.every(isUntimed));
  const name = text(profile.name) || launches[0]?.name || "(unnamed)";
  const kernel = {
    run, profile, launches, counters, name, timed,
    short: shortName(name),
    count: counting(counters),
    figures: figuresOf(run, counters),
    weight: weigh(counters),
    longest: launches.reduce((a, b) => (weigh(b.counters) > weigh(a.counters) ? b : a),
                             launches[0]) ?? {},
    code: records(profile.code),
    sources: records(profile.sources),
  };
  for (const launch of launches) launch.kernel = kernel;
  return kernel;
}

// Launches belong to their profile, or without one to the others of their name.
function kernelsOf(run) {
  const profiles = run.stats.profiles;
  const groups = new Map(profiles.map((profile) => [profile, []]));
  const named = new Map();
  for (const launch of run.launches) {
    const key = `${isUntimed(launch)} ${launch.name}`;
    if (!named.has(key)) named.set(key, {});
    const profile = (Number.isInteger(launch.profile) && profiles[launch.profile]) || named.get(key);
    if (!groups.has(profile)) groups.set(profile, []);
    groups.get(profile).push(launch);
  }
  return [...groups].map(([profile, launches]) => makeKernel(run, profile, launches));
}

function makeRun({ label, stats }, place) {
  const config = record(stats.config);
  const run = {
    stats, config, label,
    letter: "AB"[place],
    timed: config["sim.functional"] !== true && "cycles" in stats.total,
    peaks: peaksOf(config),
    count: counting(stats.total),
    launches: stats.kernels.map((launch, order) =>
      ({ ...launch, order, name: text(launch.name), counters: unpack(launch.counters) })),
  };
  run.untimed = run.launches.filter(isUntimed).length;
  run.figures = figuresOf(run, stats.total);
  run.byProfile = kernelsOf(run);
  run.kernels = [...run.byProfile].sort((a, b) => b.weight - a.weight);
  const weight = sum(run.kernels, (kernel) => kernel.weight);
  for (const kernel of run.kernels) kernel.share = ratio(kernel.weight, weight);
  run.kernel = run.kernels[0]; // the one that the sections show
  return run;
}

const RUNS = DATA.runs.map(makeRun);
const PAIRED = RUNS.length === 2;

const meaning = (name) => DATA.meanings[name]?.[1] ?? "";
const extent = (sizes) => list(sizes).join("×").replace(/(×1)+$/, "") || NONE;

// Related stalls share a colour, the same everywhere on the page.
const STALL_GROUPS = [
  ["issued", "green", ["issued"]],
  ["memory", "red", ["memory", "lsu", "replay", "fence", "async"]],
  ["shared memory", "orange", ["shared"]],
  ["arithmetic", "blue", ["dependency", "unit", "collector", "registers"]],
  ["barriers", "purple", ["barrier", "transaction"]],
  ["control", "teal", ["branch", "fetch", "sleep", "throttle"]],
  ["no work", "grey", ["idle", "launch", "drain", "worklist"]],
];
const stallColour = (stall) => STALL_GROUPS.find((group) => group[2].includes(stall))?.[1] ?? "grey";

// Why a section has nothing to show.
function lacking(run, what) {
  if (!run.timed) return missing(`This run has no timing, so no ${what}. Run without --functional.`);
  if (isEstimate(run.stats.total)) return missing(`This run is an estimate, with no ${what}. Run without --sample.`);
  return missing(`These statistics have no ${what}.`);
}

const NOT_TIMED = "--time-kernels left these launches out, so they ran with no timing.";

function lackingDetail(kernel, what) {
  if (!kernel.profile.trimmed) return lacking(kernel.run, what);
  return missing(`To keep the page small, it has no ${what} for this kernel. --stats has everything.`);
}
