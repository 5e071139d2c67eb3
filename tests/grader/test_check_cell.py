"""`check` in a real kernel, spoken to as JupyterLab does, and as a front end without cell ids."""

import pytest
from jupyter_client.manager import start_new_kernel

from autograder.learner.saved_answers import saved_answer
from tests.grader.mishaps import STUB, around
from tests.support import ONE_STEP_BACK, SOLUTION, TRIM, write

PASSES = "All visible checks pass"
HELPER = "def role():\n    return 'tool'"
USES_HELPER = SOLUTION.replace('== "tool"', "== role()")
BROKEN = SOLUTION.replace("check_messages(messages)", "check_messages(messages")
# A new session is much quicker than a new kernel.
RESET = """
get_ipython().reset()
import os, autograder.notebook as course
course._session.executions.clear(), course._session.deleted.clear()
os.chdir({folder!r})
"""


class Learner:
    def __init__(self, client, workspace, has_ids):
        self.client, self.has_ids = client, has_ids
        self.file = workspace / "exercises" / TRIM.assignment / TRIM.filename
        self.save(STUB)
        self.run(RESET.format(folder=str(self.file.parent)), store_history=False)
        self.run("from autograder.notebook import check\nfrom course_lib import *", "setup")

    def save(self, answer, *before):
        write(self.file, around(before, answer=answer)[TRIM.filename])

    def run(self, code, cell="answer", deleted=(), store_history=True):
        content = {"code": code, "silent": False, "store_history": store_history}
        metadata = {"cellId": cell, "deletedCells": deleted} if self.has_ids else {}
        request = self.client.session.msg(
            "execute_request", {**content, "stop_on_error": False}, metadata=metadata
        )
        self.client.shell_channel.send(request)
        said = []
        while True:
            message = self.client.get_iopub_msg(timeout=200)
            if message["parent_header"].get("msg_id") != request["header"]["msg_id"]:
                continue
            content = message["content"]
            if content.get("execution_state") == "idle":
                return "\n".join(said)
            said += [content.get("data", {}).get("text/plain", ""), *content.get("traceback", [])]

    def check(self, **options):
        return self.run('check("trim_history")', "visible", **options)


@pytest.fixture(scope="module")
def client():
    manager, client = start_new_kernel(startup_timeout=200)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture(params=[True, False], ids=["with-ids", "without-ids"])
def learner(request, client, tmp_path):
    return Learner(client, tmp_path, request.param)


def test_a_syntax_error_is_reported_until_it_is_fixed(learner):
    learner.run(SOLUTION)
    learner.run(BROKEN)
    assert "syntax error" in (said := learner.check()) and PASSES not in said
    learner.run(HELPER.replace(":", ""), "helper")
    learner.run(USES_HELPER)
    assert "syntax error" in (said := learner.check()) and PASSES not in said
    learner.run(HELPER, "helper")
    assert "syntax error" not in (said := learner.check()) and PASSES in said


def test_a_helper_that_was_taken_out_of_the_cell_is_missed(learner):
    learner.run(f"{HELPER}\n{USES_HELPER}")
    learner.run(USES_HELPER)
    assert "still remembers role" in (said := learner.check()) and PASSES not in said


def test_a_helper_whose_cell_was_deleted_is_missed(learner):
    learner.run(HELPER, "helper")
    learner.run(USES_HELPER)
    learner.save(USES_HELPER)
    said = learner.check(deleted=["helper"])
    assert "still remembers role" in said and PASSES not in said


def test_the_saved_file_is_compared(learner, grader, tmp_path):
    assert saved_answer(grader, TRIM, tmp_path).state == "not started"
    learner.run(SOLUTION)
    assert PASSES in (said := learner.check()) and "saved file differs" in said
    assert "earns 10 of 10" in said
    assert saved_answer(grader, TRIM, tmp_path).state == "not saved"
    learner.save(SOLUTION)
    assert "has the same answer" in learner.check()
    learner.run(ONE_STEP_BACK.replace("\n", "\n    print('I was here')\n", 1))
    assert "saved file differs, and it passes" in (said := learner.check())
    assert "I was here" in said and "hidden" not in said
    learner.save(ONE_STEP_BACK)
    assert saved_answer(grader, TRIM, tmp_path).state == "failing"


def test_a_cell_that_is_run_again_still_serves_those_built_on_it(learner):
    learner.run("START = 'to'", "first")
    learner.run("ROLE = START + 'ol'", "second")
    learner.run("START = 'to'", "first")
    learner.run(SOLUTION.replace('== "tool"', "== ROLE"))
    assert PASSES in learner.check()
