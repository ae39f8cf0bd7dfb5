// One core's instructions through the pipeline's stages, with their active masks.

const PIPELINE_ROWS = 32;
const STAGE_COLOURS = ["wait", "orange", "blue", "green", "purple", "teal", "red"];
const stageColour = (stage) => STAGE_COLOURS[stage % STAGE_COLOURS.length];

// Lane 0 is on the left.
function laneMask(hex, width) {
  const bits = /^[0-9a-f]+$/i.test(hex) ? BigInt(`0x${hex}`) : 0n;
  const lanes = Array.from({ length: Math.min(width, 64) }, (_, lane) => (bits >> BigInt(lane)) & 1n);
  const words = `${lanes.filter(Boolean).length} of ${width} lanes`;
  return el("span.mask", { role: "img", "aria-label": words, title: `${words}: ${hex}` },
    lanes.map((on) => el(on ? "i.on" : "i")));
}

function cycleAxis(first, last, ticks) {
  const rough = Math.max(1, (last - first) / ticks);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((times) => times * decade >= rough);
  const marks = [];
  for (let cycle = Math.ceil(first / step) * step; cycle < last - step / 2; cycle += step) {
    marks.push(el("span.tick", { style: `left: ${100 * (cycle - first) / (last - first)}%` },
      whole(cycle)));
  }
  return marks;
}

function stagesInWords(row, stages) {
  return stages.map((stage, i) => {
    const cycles = row.cycles[i + 1] - row.cycles[i];
    const why = i === 0 && text(row.reason) ? ` (${row.reason})` : "";
    return cycles > 0 && `${stage} ${plural(cycles, "cycle")} from ${whole(row.cycles[i])}${why}`;
  }).filter(Boolean).join("; ");
}

function pipelineDiagram(run, rows, stages, zoom) {
  // The first stage is waiting, which can be far longer than the rest, so it may run off the left.
  const issued = Math.min(...rows.map((row) => row.cycles[1]));
  const last = Math.max(issued + 1, ...rows.map((row) => row.cycles.at(-1)));
  const first = Math.max(Math.min(...rows.map((row) => row.cycles[0])),
                         issued - Math.ceil((last - issued) / 10));
  const place = (cycle) => 100 * (Math.max(cycle, first) - first) / (last - first);
  const width = number(run.config["warp.width"]) || 32;
  const drawn = rows.map((row) => el("div.row",
    el("span.label", el("span.number", `w${whole(row.warp)}`), el("code", text(row.text)),
      laneMask(text(row.lanes), width)),
    el("span.track", stages.map((stage, i) => {
      const [from, to] = [place(row.cycles[i]), place(row.cycles[i + 1])];
      return to > from && el("i", {
        title: stage,
        style: `left: ${from}%; width: ${to - from}%; background: var(--${stageColour(i)})`,
      }, i === 0 && (to - from) * zoom > 12 && text(row.reason));
    }))));
  const box = el("div.pane.pipeline", { "aria-label": "Pipeline", style: `--zoom: ${zoom}` },
    el("div.row.head", { "aria-hidden": true }, el("span.label", "Warp, instruction, lanes"),
      el("span.track", cycleAxis(first, last, 6 * zoom))),
    drawn);
  const detail = el("div.detail", { "aria-live": "polite" }, "Select a row for its cycles.");
  selectable(box, drawn, (at) => {
    const row = rows[at];
    const kernel = run.byProfile[row.profile];
    markRows(box, [drawn[at]]);
    fill(detail,
      el("div", el("b", `Warp ${whole(row.warp)}, block ${whole(row.block)}`), " ",
        el("code", text(row.text)), " ", kernel?.code?.[row.pc] &&
        button("link", "Show in the listing", () => showInstruction(kernel, row.pc))),
      el("div", `Lanes ${text(row.lanes)}: ${stagesInWords(row, stages)}.`,
        row.unfinished && " The kernel stopped before this had finished."));
  });
  return [box, detail];
}

function pipelineSection(run) {
  if (!run.timed) return lacking(run, "pipeline diagram");
  if (!run.stats.pipeline) {
    return missing("These statistics have no pipeline diagram. A run with --report records one.");
  }
  const pipeline = record(run.stats.pipeline);
  const stages = list(pipeline.stages).map(text);
  const rows = records(pipeline.rows)
    .filter(({ cycles }) => list(cycles).length > 1 && cycles.every(Number.isFinite));
  const gpu = run.config["gpu.count"] > 1 ? ` of GPU ${whole(pipeline.gpu)}` : "";
  const where = `Core ${whole(pipeline.core)}${gpu}, cycles ${whole(pipeline.first)} to ` +
    whole(pipeline.last);
  if (!rows.length) return missing(`${where}: nothing was issued.`);

  const figure = el("div");
  let zoom = 1;
  let shown;
  const draw = (page) => fill(figure, pipelineDiagram(run, (shown = page), stages, zoom));
  const pages = pager(PIPELINE_ROWS, draw);
  pages.show(rows);
  const warps = [...new Set(rows.map((row) => number(row.warp)))].sort((a, b) => a - b);
  return [
    el("div.controls",
      chooser("Warp", [["", "All"], ...warps.map((warp) => [warp, String(warp)])], "", (warp) =>
        pages.show(rows.filter((row) => warp === "" || number(row.warp) === Number(warp)))),
      chooser("Zoom", [1, 2, 4, 8, 16].map((times) => [times, `${times}×`]), 1, (times) => {
        zoom = Number(times);
        draw(shown);
      }),
      pages.controls),
    figure,
    el("div.legend", stages.map((stage, i) => el("span", swatch(stageColour(i)), stage))),
    note(`${where}. Lane 0 is at the left of each mask.`),
  ];
}
