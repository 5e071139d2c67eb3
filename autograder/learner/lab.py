"""Opening JupyterLab on a workspace."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from autograder.gradebook.config import put_scripts_on_path
from autograder.layout import FIRST_CHAPTER, OPENED_VARIABLE, START_PAGE

_SETTINGS = Path(__file__).with_name("data") / "jupyter"
_OPENED = ".opened"
_FIRST_PAGE = f"notebooks/{FIRST_CHAPTER}"


def choose_page(workspace: Path, has_history: bool) -> str:
    """Chapter 00 the first time, and the start page ever after."""
    is_back = has_history or (workspace / _OPENED).exists()
    (workspace / _OPENED).touch()
    return START_PAGE if is_back else _FIRST_PAGE


def lab_command(options: Sequence[str] = (), page: str = _FIRST_PAGE) -> list[str]:
    """With no browser to open, JupyterLab prints its address and carries on."""
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{page}"]
    if sys.platform != "win32" and not any("terminado_settings" in option for option in options):
        # Under nohup Jupyter would start a login shell, which resets the path and loses `course`.
        shell = {"shell_command": [os.environ.get("SHELL") or shutil.which("bash") or "sh"]}
        command.append(f"--ServerApp.terminado_settings={shell!r}")
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in options:
        command.append("--allow-root")
    return [*command, *options]


def open_lab(workspace: Path, options: Sequence[str] = (), page: str = _FIRST_PAGE) -> int:
    put_scripts_on_path()
    # No question about news, pages of the manual shown as pages, and stills for saved widgets.
    folders = filter(None, [os.environ.get("JUPYTER_CONFIG_PATH"), str(_SETTINGS)])
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(folders)
    # Our `python3` kernel comes first. It runs in this environment, and loads `error_notes`.
    folders = filter(None, [str(_SETTINGS), os.environ.get("JUPYTER_PATH")])
    os.environ["JUPYTER_PATH"] = os.pathsep.join(folders)
    os.environ[OPENED_VARIABLE] = str(workspace.resolve())
    os.chdir(workspace)
    command = lab_command(options, page)
    if sys.platform != "win32":
        sys.stdout.flush()
        os.execv(sys.executable, command)  # So that Ctrl-C and signals reach JupyterLab itself.
    # Ctrl-C reaches both processes. This one must wait while JupyterLab stops its kernels.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)
