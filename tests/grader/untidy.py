"""Made-up untidy notebooks around a given answer, for the grader's tests and its benchmark."""

import ast
import textwrap
from random import Random
from typing import Any

from autograder.exercise import Exercise
from autograder.layout import ANSWER, VISIBLE

# Ways to give NAME the value 7. A blank line parts two cells.
_SETUPS = (
    "NAME = 7",
    "NAME = 3\n\nNAME += 4",
    "other, NAME = 1, 7",
    "def init():\n    global NAME\n    NAME = 7\n\ninit()",
    "parts = []\nalias = parts\nalias += [3, 4]\nNAME = sum(parts)",
    "table = {}\ndef fill(t):\n    t['k'] = 7\nfill(table)\nNAME = table['k']",
    "class Settings:\n    pass\n\nsetattr(Settings, 'size', 7)\nNAME = Settings.size",
    "import dataclasses, typing\n@dataclasses.dataclass\nclass C:\n"
    "    a: typing.ClassVar[int] = 0\n    b: int = 7\n\nNAME = C().b",
    "try:\n    from not_installed import NAME\nexcept ImportError:\n    NAME = 7",
    "for NAME in range(8):\n    pass",
    "print([NAME := n for n in (1, 7)])",
    "match [7]:\n    case [NAME]:\n        pass",
    "globals()['NAME'] = 7",
    "exec('NAME = 7')",
    "3 + 4\n\nNAME = _",
    "NAME = 7\nimport not_installed\nNAME = 0",
    "NAME = 7\n\nraise ValueError('stop')\nNAME = 0",
    "NAME = 7\nreturn",
    "with open('seven.txt', 'w') as f:\n    f.write('7')\n\nNAME = int(open('seven.txt').read())",
    "import asyncio\nNAME = await asyncio.sleep(0.001, 7)",
    "%%time\nNAME = 7",
    "%%capture\nNAME = 7\nprint(NAME)",
    "NAME = %time 3 + 4",
    "%env SEVEN=7\nimport os\nNAME = int(os.environ['SEVEN'])",
    ">>> NAME = (3 +\n...     4)",
    "In [4]: NAME = 7",
    "    NAME = 7\n    print(NAME)",
    "if __name__ == '__main__':\n    NAME = 7",
    "from course_lib.teaching.capstone import COURSE_POLICIES\nNAME = 7 if COURSE_POLICIES else 0",
)
_NAMES = ("LIMIT", "size", "max_seen", "ascii", "id", "format")
_WRAPPINGS = (
    "CODE",
    "CODE",
    "%%time\nCODE",
    "if __name__ == '__main__':\nINDENTED",
    "try:\nINDENTED\nexcept Exception as error:\n    print(error)",
    "CODE\n\n\nprint(FUNCTION(no_such_name))",
    "CODE\n\n\nmine = FUNCTION\nFUNCTION = lambda *args: mine(*args)",
)
_DEBUGGING = ("pass", "pass", "print('called')", "display(NAME)")
_SCRATCH = (
    "print('trying it out')",
    "this is not Python",
    "1 / 0",
    "assert FUNCTION() == 1\nprint('works')",
    "old, NAME = NAME, 0\nprint(NAME)\nNAME = old",
    "print(undefined)\nNAME = 0",
    "import course_lib as cl\ntry:\n    print(cl.FUNCTION(*[[]]))\nexcept TypeError:\n    pass",
    "from course_lib import ModelSummarizer, call, result, user\nhistory = [user('hi')]",
    "!echo hello",
    "%precision 3\n%who",
    "name = input('Your name: ')",
    "import random, statistics\nstatistics.mean(random.random() for _ in range(100))",
    "# A note to myself.",
)
_PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])\nplt.show()"
# What a student might leave below the check, once it has passed.
_AFTERWARDS = ("NAME = 0", "del NAME", "NAME, other = 'text', 2", "def FUNCTION(*args):\n    pass")


def make_untidy(
    notebook: dict[str, Any], exercise: Exercise, rng: Random, plots: bool = True
) -> None:
    """Make the answer depend on a name that another cell sets, and add scratch cells.

    Run from the top as far as its check, the notebook nearly always gives the same function.
    """
    name, cells = rng.choice(_NAMES), notebook["cells"]
    positions = {cell["id"]: position for position, cell in enumerate(cells)}
    answer, check = positions[ANSWER], positions[VISIBLE]

    def made(sources: list[str], kind: str = "code") -> list[dict[str, Any]]:
        outputs: dict[str, Any] = {"outputs": [], "execution_count": None} if kind == "code" else {}
        return [
            {"cell_type": kind, "id": f"{rng.getrandbits(32):08x}", "metadata": {}, **outputs}
            | {"source": source.replace("NAME", name).replace("FUNCTION", exercise.function)}
            for source in sources
        ]

    def scratch() -> list[str]:
        return rng.sample([*_SCRATCH, _PLOT] if plots else _SCRATCH, rng.randint(0, 2))

    guard = [rng.choice(_DEBUGGING).replace("NAME", name), f"assert {name} == 7"]
    code = _with_first_lines("".join(cells[answer]["source"]), exercise, guard)
    before, _, after = (
        rng.choice(_WRAPPINGS).replace("FUNCTION", exercise.function).partition("CODE")
    )
    indented = before.replace("INDENTED", textwrap.indent(code, "    "))
    cells[answer]["source"] = indented if indented != before else before + code + after

    below = made(scratch() + rng.sample(_AFTERWARDS, rng.randint(0, 1)))
    below += made([_AFTERWARDS[-1]], "raw") if rng.random() < 0.2 else []
    cells[check + 1 : check + 1] = below
    cells[check:check] = made(scratch())
    cells[answer:answer] = made(rng.choice(_SETUPS).split("\n\n"))


def _with_first_lines(code: str, exercise: Exercise, lines: list[str]) -> str:
    tree = ast.parse(code)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name in exercise.spellings:
            node.body[:0] = ast.parse("\n".join(lines)).body
    return ast.unparse(tree)
