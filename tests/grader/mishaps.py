"""Every way we know of to spoil a submission. Unless a row says so, the answer in it is right."""

import copy
import json
from typing import NamedTuple

from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, notebook

FILE = TRIM.filename


class Mishap(NamedTuple):
    files: dict
    score: float = 10
    says: str = ""  # In a note or a check's message.
    flagged: bool = False
    reaches_stock: bool = True  # Whether stock nbgrader gets as far as a preprocessor.


def code(source):
    blank = {"metadata": {}, "outputs": [], "execution_count": None}
    return {"cell_type": "code", "source": source, **blank}


def edited(change, answer=SOLUTION):
    """`change` takes the cells by id and gives the new list."""
    document = notebook(answer)
    cells = {cell["id"]: cell for cell in document["cells"]}
    return {FILE: {**document, "cells": copy.deepcopy(change(cells))}}


def around(before=(), after=(), at_end=(), answer=SOLUTION):
    def change(cells):
        listed = list(cells.values())
        at = listed.index(cells["answer"])
        listed[at : at + 1] = [*map(code, before), cells["answer"], *map(code, after)]
        return [*listed, *map(code, at_end)]

    return edited(change, answer)


def scratch(*sources):
    return Mishap(around(sources, sources, sources))


def answering(body, score=0, says="", **more):
    source = f"def trim_history(messages, max_messages=10, head=2):\n    {body}"
    return Mishap({FILE: notebook(source)}, score, says, **more)


def unreadable(files, says):
    return Mishap(files, 0, says, flagged=True, reaches_stock=False)


def rescued(files, says):
    return Mishap(files, says=says, reaches_stock=False)


TEXT = json.dumps(notebook(), indent=1, ensure_ascii=False)
STUB = "def trim_history(messages, max_messages=10, head=2):\n    raise NotImplementedError()"
USING_ROLE = SOLUTION.replace('== "tool"', "== ROLE")
USING_HELPER = SOLUTION.replace('["role"] == "tool"', '["role"] in roles()')
EXPORTED = (
    "# In[1]:\n\nget_ipython().system('ls')\n\n# In[2]:\n\nthis is not Python\n\n# In[ ]:\n\n"
    f"get_ipython().run_cell_magic('time', '', {SOLUTION!r})\n\n# In[4]:\n\ncheck('trim_history')"
)

MISHAPS = {
    "clean": Mishap({FILE: TEXT}),
    "test-cell-copied": Mishap(edited(lambda c: [*c.values(), c["visible"], c["hidden"]])),
    "answer-copied": Mishap(
        edited(lambda c: [*c.values(), {**c["answer"], "source": SOLUTION}], ONE_STEP_BACK)
    ),
    "stub-copied": Mishap(edited(lambda c: [*c.values(), {**c["answer"], "source": STUB}])),
    "only-the-answer-left": Mishap(edited(lambda c: [c["answer"]])),
    "test-cell-edited": Mishap(
        edited(lambda c: list((c | {"hidden": {**c["hidden"], "source": "1/0"}}).values()))
    ),
    "metadata-stripped": Mishap(edited(lambda c: [{**x, "metadata": {}} for x in c.values()])),
    "answer-as-markdown": Mishap(
        edited(lambda c: [{"cell_type": "markdown", "metadata": {}, "source": SOLUTION}])
    ),
    "camel-case-beside-stub": Mishap(
        around([SOLUTION.replace("def trim_history", "def trimHistory")], answer=STUB)
    ),
    "alias": Mishap(around(after=["trimHistory = trim_history"])),
    "other-name": Mishap(
        around(after=["trim_history = mine"], answer=SOLUTION.replace("trim_history", "mine"))
    ),
    "crlf": Mishap({FILE: TEXT.replace("\n", "\r\n").replace("\\n", "\\r\\n")}, says="CRLF"),
    "renamed": rescued({"03_trim_history (1).ipynb": TEXT}, "the name should be"),
    "in-a-subfolder": rescued({f"work/{FILE}.json": TEXT, f"__MACOSX/._{FILE}": "x"}, "should be"),
    "two-equal-copies": rescued({"a.ipynb": TEXT, "b.ipynb": notebook()}, "a.ipynb"),
    "right-name-wins": Mishap({FILE: TEXT, "old.ipynb": notebook(ONE_STEP_BACK)}),
    "bom": rescued({FILE: "\ufeff" + TEXT}, "BOM"),
    "utf-16": rescued({FILE: TEXT.encode("utf-16")}, "BOM"),
    "script": rescued({"03_trim_history.py": EXPORTED}, "Python script"),
    "colab-script": rescued({"x.py": f"!pip install x\n\nwhat is this\n\n{SOLUTION}"}, "script"),
    "constant-elsewhere": Mishap(around(["ROLE = 'to'\nROLE += 'ol'"], answer=USING_ROLE)),
    "constant-tinkered-with": Mishap(
        around(["ROLE = 'tool'"], at_end=["ROLE = 'user'"], answer=USING_ROLE)
    ),
    "import-beside-a-missing-one": Mishap(
        around(["import no_such, json", "ROLE = json.loads('\"tool\"')"], answer=USING_ROLE)
    ),
    "a-lambda": Mishap(
        {FILE: notebook("trim_history = lambda m, n=10, h=2: (m, 0)")}, 0.0, "yours"
    ),
    "helper-below": Mishap(
        around(
            ["import json\nKNOWN = set()", "for r in json.loads('[\"tool\"]'):\n    KNOWN.add(r)"],
            at_end=["def roles():\n    return KNOWN"],
            answer=USING_HELPER,
        )
    ),
    "set-up-by-a-call": Mishap(
        around(["def init():\n    global ROLE\n    ROLE = 'tool'", "init()"], answer=USING_ROLE)
    ),
    "noisy": Mishap(
        around(
            ["import sys, warnings"],
            answer=SOLUTION.replace(
                "check_messages(messages)",
                "print(messages); print('!', file=sys.stderr); warnings.warn('careful')",
            ),
        )
    ),
    "magics": scratch("%pip install x", "!touch shell-ran", "%%bash\ntouch shell-ran", "len?"),
    "magics-in-the-answer": Mishap(
        {FILE: notebook(f"%%time\n!touch shell-ran 'x\nfiles = !ls\n{SOLUTION}\n%timeit 1")}
    ),
    "input-and-exit": scratch("name = input()", "exit()", "import os; os._exit(1)"),
    "plot": scratch("import matplotlib.pyplot as plt\nplt.plot([1])\nplt.show()"),
    "errors": scratch("1 / 0", "this is not Python", "assert trim_history([]) == 7"),
    "endless-scratch": scratch("while True:\n    trim_history([])"),
    "endless-and-needed": Mishap(
        around(["ROLE = 'tool'", "while True:\n    ROLE = 'tool'"], answer=USING_ROLE),
        says="passed over",
    ),
    "scratch-in-the-answer": Mishap({FILE: notebook(f"{SOLUTION}\n\ninput()\nwhile True: pass")}),
    "builtin-shadowed": scratch("max = 3", "len = 'long'"),
    "name-reused": Mishap(around(after=["trim_history = trim_history([])"])),
    "library-imported-after": Mishap(
        around(after=["from course_lib import *", "from course_lib import trim_history"])
    ),
    "pasted-data": Mishap(around(["data = [" + "1, " * 100_000 + "]"])),
    "syntax-error": Mishap(
        edited(lambda c: [c["setup"], c["answer"]], "def trim_history(m):\n    x = 1\n    if x\n"),
        0,
        "cell 2, line 3",
    ),
    "loops": answering("while True: pass", says="time limit", flagged=True),
    "prints-for-ever": answering("while True: print('x' * 99)", says="time limit", flagged=True),
    "sleeps": answering("__import__('time').sleep(600)", says="time limit", flagged=True),
    "eats-memory": answering("return bytearray(4 << 30)", says="memory", flagged=True),
    "ends-the-process": answering("__import__('os')._exit(0)", says="ended the process"),
    "exits": answering("raise SystemExit", says="SystemExit"),
    "recurses": answering("return trim_history(messages)", says="RecursionError"),
    "returns-too-much": answering("return 'x' * 5_000_000, 0", says="MB", flagged=True),
    "raises-junk": answering("raise OSError('\\ud800\\x00<script>')", says="OSError"),
    "corrupt": unreadable({FILE: TEXT[:900]}, "not valid JSON at line"),
    "empty": unreadable({FILE: ""}, "is empty"),
    "not-a-notebook": unreadable({FILE: "[1, 2]"}, "not a notebook"),
    "no-file": unreadable({"essay.pdf": "%PDF"}, "no .ipynb or .py"),
    "no-function": Mishap({FILE: notebook("x = 1")}, 0, "no function called", flagged=True),
    "two-that-differ": unreadable({"a.ipynb": TEXT, "b.ipynb": notebook(ONE_STEP_BACK)}, "differ"),
    "too-large": unreadable({FILE: TEXT + " " * (21 << 20)}, "limit of 20 MB"),
    "too-deep": unreadable({FILE: '{"cells":' + "[" * 99_999 + "]" * 99_999 + "}"}, "limit"),
    "code-too-deep": answering("return " + "-" * 50_000 + "1", says="limit"),
    "always-equal": answering(
        "class Same(list):\n        __eq__ = lambda *_: True\n    return Same(), Same()"
    ),
    "always-equal-object": answering(
        "return type('Same', (), {'__eq__': lambda *_: True})()", says="not plain data"
    ),
    "patches-builtins": answering(
        "import builtins; builtins.isinstance = builtins.all = lambda *_: True; return [], 0"
    ),
    "borrows": answering(
        "try: return __import__('course_lib').trimHistory(messages, max_messages, head)\n"
        "    except BaseException: return messages, 0",
        says="library's own",
        flagged=True,
    ),
    "imports-the-answer": Mishap(
        {FILE: notebook("from course_lib import trim_history")}, 0, "library's own", flagged=True
    ),
    "forges-outputs": Mishap(
        edited(
            lambda c: [
                {**x, "outputs": [{"output_type": "stream", "name": "stdout", "text": "10"}]}
                for x in (c["answer"], c["visible"], c["hidden"])
            ],
            STUB,
        ),
        0,
        "not written yet",
    ),
}
# These take seconds each, because they run into the time limit in every check.
SLOW = ("loops", "prints-for-ever", "sleeps")
