"""Writes the generated part of a study's page, and the index."""

from dataclasses import dataclass

from .study import STUDIES, StudyError

BEGIN = "<!-- From here to the next comment, studies/run.py writes this page. -->"
END = "<!-- End of what studies/run.py writes. -->"

INDEX_HEAD = """\
<!-- studies/run.py writes this page. -->
# Studies

Each study runs a published mechanism beside its paper's baseline. Our programs and GPU are not the
paper's, so expect its direction and rough size; each page says why the figures agree or differ.
"Ours" is a geometric mean over the study's programs. "Control" is the largest change among programs
that the mechanism should not help.

The papers' figures come from their abstracts, but for those marked †, which are recalled. Most of
their algorithms' details and parameters are recalled too, and were not checked against the full
papers. Each file in `src/policy/` lists its known departures. Studies run with
`compile.optimise=false`, as most of the papers ran PTX in the order written, so warps have fewer
loads in flight than on hardware.

`make studies` reruns them all, and `python3 studies/run.py NAME` reruns one.
[Sweeps](../docs/sweeps.md#studies) describes a study's file. Two pages have no paper's
figure: [which models finish a spin lock](spin_lock.md), and [warp widths](warp_width.md).

"""


@dataclass
class Finding:
    setting: str
    measure: str
    paper: str
    ours: str
    control: str = ""


def table(header: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if i < text_columns else "--:" for i in range(len(header))]
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (header, *rows)]
    return "\n".join([f"| {lines[0]} |", f"|{'|'.join(rule)}|", *(f"| {x} |" for x in lines[1:])])


def code(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def findings_table(findings: list[Finding]) -> str:
    rows = [[f.setting, f.measure, f.paper, f.ours, f.control] for f in findings]
    return table(["Setting", "Measure", "Paper", "Ours", "Control"], rows, 2)


def write_page(name: str, title: str, parts: list[str]) -> None:
    """A page without the markers gets them at its end."""
    path = STUDIES / f"{name}.md"
    text = path.read_text(encoding="utf-8") if path.exists() else f"# {title}\n"
    if BEGIN not in text and END not in text:
        text = f"{text.rstrip()}\n\n{BEGIN}\n{END}\n"
    before, _, rest = text.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise StudyError(f"{path} needs both of these lines, in order:\n{BEGIN}\n{END}")
    draft = path.with_suffix(".tmp")
    draft.write_text(before + "\n\n".join([BEGIN, *parts, END]) + after, encoding="utf-8")
    draft.replace(path)


def write_index(entries: list[tuple[str, str, Finding]]) -> None:
    """Each entry has a study's name, its paper, and one finding."""
    rows = [
        [f.setting, paper, f"[{name}]({name}.md)", f.measure, f.paper, f.ours, f.control]
        for name, paper, f in entries
    ]
    header = ["Setting", "Paper", "Study", "Measure", "Paper's", "Ours", "Control"]
    (STUDIES / "README.md").write_text(INDEX_HEAD + table(header, rows, 4) + "\n", encoding="utf-8")
