"""Packs the Python that the page needs. build.py runs this inside Pyodide.

There the repository is /course and the page's folder is /site. Each module that the page imports
gets bytecode, because compiling would take most of the time before the first check.
"""

import py_compile
import sys
from importlib import import_module
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

ROOT = Path("/course")


def add_bytecode(archive: ZipFile, name: str) -> None:
    source = Path("/tmp/module.py")
    source.write_bytes(archive.read(name))
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(source), f"{source}c", name, doraise=True, invalidation_mode=mode)
    archive.write(f"{source}c", f"{name}c")


sys.dont_write_bytecode = True
sys.path += [str(ROOT), str(ROOT / "try")]
import_module("bridge")
files = {getattr(module, "__file__", None) or "" for module in sys.modules.values()}
imported = sorted(Path(file) for file in files if file.endswith(".py"))

with ZipFile("/site/course.zip", "a", ZIP_DEFLATED) as archive:
    # An answer may import any part of the library. Of the grader, only what the page uses goes in.
    for path in sorted({*imported, *ROOT.glob("course_lib/**/*.py")}):
        if path.is_relative_to(ROOT):
            name = path.relative_to(ROOT).as_posix().removeprefix("try/")
            archive.writestr(name, path.read_bytes())
            if path in imported:
                add_bytecode(archive, name)

with ZipFile("/site/pyodide/python_stdlib.zip", "a", ZIP_DEFLATED) as archive:
    for path in imported:
        if (name := str(path).partition(".zip/")[2]) in archive.namelist():
            add_bytecode(archive, name)
