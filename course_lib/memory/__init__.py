"""What outlives a context window: memory files, the archive and skills (chapter 12).

Their formats on disk are described in docs/storage.md.
"""

from course_lib.memory.archive import Archive, Archived
from course_lib.memory.files import Memory
from course_lib.memory.skills import Curator, Skill, Skills
from course_lib.memory.storage import StorageError

__all__ = [
    "Archive",
    "Archived",
    "Curator",
    "Memory",
    "Skill",
    "Skills",
    "StorageError",
]
