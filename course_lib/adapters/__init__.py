"""The engine inside other frameworks, one module for each. Each needs its framework installed.

An adapter changes only the request. The framework's own record of the run stays whole.
"""

from course_lib.engine.engine import ContextEngine
from course_lib.engine.policy import View
from course_lib.engine.state import Json

# The key under which a converted message remembers which of the framework's objects it came from.
SOURCE = "source"
# The key under which a framework stores the engine's state beside its conversation.
STATE = "context_engine"


def state_to_store(engine: ContextEngine, view: View) -> Json | None:
    """The state after a compaction, if it holds a summary. All else is free to work out again."""
    state = engine.state(view) if view.compacted else None
    return state if state and state["summary"] else None
