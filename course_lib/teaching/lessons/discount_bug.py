"""A short run that was written for chapter 16, so that a compaction can be read. It is not real."""

from course_lib.messages.builders import assistant, result, system, tool_call, user
from course_lib.messages.types import History

_FILES = """/shop/cart.py
/shop/discounts.py
/shop/tests/test_cart.py"""
_CODE = """def apply_discount(price, percent):
    return round(price - price * percent / 100)"""
_HISTORY = "\n".join(
    f"{day} May: {change}"
    for day, change in enumerate(
        [
            "Made the buttons on the front page larger, and gave them rounded corners.",
            "Corrected the spelling of three product names in the summer catalogue.",
            "Moved the link to the returns policy from the footer to the help page.",
            "Sent the weekly newsletter an hour earlier, as the sales team had asked.",
            "Replaced the photographs of the garden chairs with brighter ones.",
            "Added a note about delivery times in the holidays to the basket page.",
            "Removed the banner for the spring sale, which ended last weekend.",
            "Translated the message for a forgotten password into four more languages.",
            "Sorted the list of countries in the address form by their local names.",
            "Shortened the text that asks a customer to review a recent order.",
            "Changed the colour of the warning for a product that is out of stock.",
            "Put the telephone number of the help desk on every page of the shop.",
        ],
        start=2,
    )
)
_FAILURE = """FAILED test_keeps_cents: expected 17.99, got 18
1 failed, 11 passed"""


def discount_bug() -> History:
    """An agent looks for a rounding fault. The last message is the edit that mends it."""
    old = _CODE.splitlines()[1].strip()
    new = old.replace("100)", "100, 2)")
    return [
        system("You are a coding agent."),
        user("Discounted prices lose their cents. Please fix that."),
        assistant(None, tool_call("a", "list_files", folder="/shop")),
        result("a", _FILES),
        assistant(None, tool_call("b", "read_file", path="/shop/discounts.py")),
        result("b", _CODE),
        assistant("apply_discount rounds to a whole number. That looks like the cause."),
        user("Do not change the tests. And check whether anyone did that on purpose."),
        assistant(None, tool_call("c", "read_change_log")),
        result("c", _HISTORY),
        assistant("No change mentions rounding.", tool_call("d", "run_tests")),
        result("d", _FAILURE),
        assistant(None, tool_call("e", "edit_file", path="/shop/discounts.py", old=old, new=new)),
    ]
