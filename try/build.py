"""Builds the page in the folder that is given. `make book` runs this, after `npm ci`."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from autograder.exercise import find_exercise
from autograder.layout import ANSWER, FACTS, FROM_BROWSER, SETUP
from course_lib import run_explosion

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PYODIDE = (
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "python_stdlib.zip",
    "pyodide-lock.json",
)
RUN_PACK = """
import { loadPyodide } from "pyodide";
const python = await loadPyodide();
python.mountNodeFS("/course", process.argv[1]);
python.mountNodeFS("/site", process.argv[2]);
try {
  python.pyimport("runpy").run_path("/course/try/pack.py");
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
"""
# For each function: its step in the chart's policy, and what to tell a reader who has passed.
FUNCTIONS = {
    "estimate_tokens": (
        "",
        "Your function now measures the blue line. To measure a request does not make it smaller.",
    ),
    "truncate": (
        "cuts each result to 800 characters",
        "Your function now limits the size of each result. The line is flat only if their number "
        "has a limit too.",
    ),
    "trim_history": (
        "keeps the first 2 messages and the newest 10",
        "Your function now limits the number of results. The line is flat only if their size has "
        "a limit too.",
    ),
    "compact_history": (
        "summarises, if over 6,000 tokens are left",
        "Your function acts only above 6,000 tokens. To see it work, switch the other steps off.",
    ),
    "build_system_prompt": (
        "",
        "Your function makes the first message of a request. The chart's agent has a fixed "
        "prompt, so the chart does not run it.",
    ),
}


def build(folder: Path) -> None:
    (folder / "pyodide").mkdir(parents=True, exist_ok=True)
    for name in PYODIDE:
        shutil.copy(HERE / "node_modules" / "pyodide" / name, folder / "pyodide")
    for name in ("index.html", "page.css", "worker.js"):
        shutil.copy(HERE / name, folder)
    (folder / "licences.txt").write_text(licences(), encoding="utf-8")

    explosion = run_explosion()
    with zipfile.ZipFile(folder / "course.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        records = [step.request for step in explosion.unlimited.steps]
        archive.writestr("records.json", json.dumps(records))
    node = ["node", "--input-type=module", "--eval", RUN_PACK, str(ROOT), str(folder)]
    subprocess.run(node, cwd=HERE, check=True)

    # The worker counts these as they arrive. It imports the two scripts, and cannot count them.
    fetched = [folder / "course.zip", *(folder / "pyodide" / name for name in PYODIDE[2:])]
    course = {
        "exercises": [describe_exercise(name) for name in FUNCTIONS],
        "run": {
            "raw": explosion.unlimited.sizes,
            "goal": explosion.managed.sizes,
            "limit": explosion.window,
        },
        "bytes": sum(path.stat().st_size for path in fetched),
    }
    (folder / "course.json").write_text(json.dumps(course), encoding="utf-8")
    esbuild = [f"{HERE}/node_modules/.bin/esbuild", f"{HERE}/page.js", "--log-level=warning"]
    options = ["--bundle", "--minify", "--format=esm", "--alias:course.json=./course.json"]
    subprocess.run([*esbuild, *options, "--outfile=page.js"], cwd=folder, check=True)
    (folder / "course.json").unlink()


def licences() -> str:
    """For the packages whose code the page hands out."""
    texts = ["pyodide\n\nMozilla Public License 2.0: https://github.com/pyodide/pyodide\n"]
    for path in sorted((HERE / "node_modules").rglob("LICENSE")):
        texts.append(f"{path.parent.name}\n\n{path.read_text(encoding='utf-8')}")
    return "\n\n".join(texts)


def describe_exercise(name: str) -> dict[str, Any]:
    """All that the page shows of one exercise. It comes from the notebook and the checks."""
    exercise = find_exercise(name)
    path = ROOT / "exercises" / exercise.assignment / exercise.filename
    notebook = json.loads(path.read_bytes())
    notebook["metadata"][FROM_BROWSER] = True
    cells = {cell["id"]: "".join(cell["source"]) for cell in notebook["cells"]}
    before_the_code = list(cells)[: list(cells).index(SETUP)]
    text = "\n\n".join(cells[key] for key in before_the_code if key not in (FACTS, "how"))
    text = re.sub(r"\]\(\.\./(\S+?)\.(?:ipynb|md)(#[\w-]+)?\)", _link_in_the_book, text)
    step, effect = FUNCTIONS[name]
    return {
        "name": name,
        "assignment": exercise.assignment,
        "statement": MarkdownIt().enable("table").render(re.sub("^# ", "## ", text)),
        "given": exercise.given,
        "stub": cells[ANSWER],
        "hints": exercise.hints,
        "notebook": notebook,
        "step": step,
        "effect": effect,
        "inChart": name != "build_system_prompt",
    }


def _link_in_the_book(link: re.Match[str]) -> str:
    return f"]({link[1]}.html{(link[2] or '').lower()})"


if __name__ == "__main__":
    build(Path(sys.argv[1]).resolve())
