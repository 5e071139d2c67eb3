"""Short agent histories to summarise, each with details that the next agent would need.

The histories were written for this course by a language model.
"""

from typing import NamedTuple

from course_lib.messages.builders import assistant, result, tool_call, user
from course_lib.messages.types import History


class Job(NamedTuple):
    task: str
    rule: str
    error: str
    path: str
    plan: str
    details: tuple[str, ...]

    @property
    def history(self) -> History:
        return [
            user(f"{self.task} {self.rule}"),
            assistant(None, tool_call("a", "run_tests")),
            result("a", f"Error: {self.error}"),
            assistant("I have found the cause.", tool_call("b", "edit_file", path=self.path)),
            result("b", "Saved."),
            assistant(f"The edit is not tested yet. Next I will {self.plan}."),
        ]

    def kept_in(self, summary: str) -> list[str]:
        """The details that appear word for word, whether or not they are used truthfully."""
        return [detail for detail in self.details if detail.casefold() in summary.casefold()]


# The details are one phrase each from the task, the rule, the error, the path and the plan.
JOBS = {
    "checkout": Job(
        "Fix the crash on the checkout page.",
        "Never change the database schema.",
        "KeyError 'postcode' in delivery_cost",
        "shop/delivery.py",
        "add a test for guest orders",
        ("checkout", "schema", "KeyError", "shop/delivery.py", "guest orders"),
    ),
    "backup": Job(
        "Find out why the nightly backup stops.",
        "Do not delete any snapshots.",
        "TimeoutError after 30 s in upload_chunk",
        "ops/upload.py",
        "try it on the staging server",
        ("nightly backup", "snapshots", "TimeoutError", "ops/upload.py", "staging"),
    ),
    "import": Job(
        "Make the customer import accept French names.",
        "Add no new dependencies.",
        "UnicodeDecodeError at byte 0xe9 in read_rows",
        "crm/reader.py",
        "update the changelog",
        ("French names", "dependencies", "UnicodeDecodeError", "crm/reader.py", "changelog"),
    ),
    "login": Job(
        "Stop the login form from locking people out.",
        "Leave the password rules as they are.",
        "AssertionError: expected 200, got 429",
        "auth/limits.py",
        "check the mobile app",
        ("login form", "password rules", "429", "auth/limits.py", "mobile app"),
    ),
}
