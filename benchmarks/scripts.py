"""How close the two token counters come to real tokenizers, in many scripts.

    uv run --with django python benchmarks/scripts.py

The texts are Django's own translations. The weights in `text_tokens` were chosen on other texts:
the translations of a Linux system's programs. tiktoken downloads its vocabularies on first use.
"""

import gettext
from importlib.resources import files

import tiktoken

from course_lib import estimate_tokens
from course_lib.techniques.sizes import text_tokens

LANGUAGES = {
    "ko": "Korean",
    "ja": "Japanese",
    "zh_Hans": "Chinese",
    "ru": "Russian",
    "uk": "Ukrainian",
    "el": "Greek",
    "he": "Hebrew",
    "ar": "Arabic",
    "hi": "Hindi",
    "ta": "Tamil",
    "th": "Thai",
    "km": "Khmer",
    "vi": "Vietnamese",
    "pl": "Polish",
    "fi": "Finnish",
    "fr": "French",
}


def sentences(language: str) -> str:
    """Every translated message of over 30 characters, one to a line."""
    found = []
    for part in ("conf", "contrib/admin", "contrib/auth"):
        path = files("django") / part / "locale" / language / "LC_MESSAGES/django.mo"
        with path.open("rb") as file:
            catalog = vars(gettext.GNUTranslations(file))["_catalog"]
        found += [text for source, text in catalog.items() if source and len(text) > 30]
    return "\n".join(found)


def main() -> None:
    new, old = map(tiktoken.get_encoding, ("o200k_base", "cl100k_base"))
    print("Each cell is the count divided by the true count.\n")
    print(
        "| Language | `estimate_tokens`, o200k | `whole_tokens`, o200k | `whole_tokens`, cl100k |"
    )
    print("|---|--:|--:|--:|")
    for code, name in LANGUAGES.items():
        text = sentences(code)
        true, whole = len(new.encode(text)), text_tokens(text)
        ratios = [estimate_tokens(text) / true, whole / true, whole / len(old.encode(text))]
        print(f"| {name} | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |")


if __name__ == "__main__":
    main()
