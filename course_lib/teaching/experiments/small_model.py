"""SmolLM2 on the CPU: its replies, its speed, its attention and the arithmetic that it does."""

import inspect
import os
import time
from typing import Any, NamedTuple

from course_lib.messages.types import History
from course_lib.messages.validation import check_counts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"


class SmallModel:
    """Downloads 270 MB on first use. It always picks the likeliest token, so replies repeat.

    After each reply, `input_tokens` is the size of the request, `cached_tokens` the part that did
    not have to be read again, and `read_seconds` the CPU time spent on the rest.
    """

    def __init__(self, name: str = MODEL, revision: str = REVISION) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise ImportError(
                f"running the model needs {error.name}; install the course's `models` extra, "
                "with `course install models`"
            ) from error
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(1)  # Threads that wait for each other would inflate the CPU time.
        self._torch: Any = torch
        library: Any = transformers
        self._tokenizer = library.AutoTokenizer.from_pretrained(name, revision=revision)
        network = library.AutoModelForCausalLM.from_pretrained(name, revision=revision)
        self._network = network.float().requires_grad_(False)
        self._new_cache = library.DynamicCache
        self._cache = self._new_cache()
        renamed = "cache" in inspect.signature(network.forward).parameters  # During version 5.
        self._cache_argument = "cache" if renamed else "past_key_values"
        self._cached: list[int] = []
        self.input_tokens = self.cached_tokens = 0
        self.read_seconds = 0.0

    def reply(self, request: History, opening: str = "", max_tokens: int = 6) -> str:
        """What the model writes after `opening`, which is put in its mouth."""
        chat = self._tokenizer.apply_chat_template(
            request, tokenize=False, add_generation_prompt=True
        )
        tokens = self._tokenizer.encode(chat + opening)
        if len(tokens) + max_tokens > (window := self._network.config.max_position_embeddings):
            raise ValueError(f"{len(tokens):,} tokens and the reply exceed the window, {window:,}")
        self.input_tokens, self.cached_tokens = len(tokens), self._rewind(tokens)
        start = time.process_time()
        written = [self._next(tokens[self.cached_tokens :])]
        self.read_seconds = time.process_time() - start
        while len(written) < max_tokens and written[-1] != self._tokenizer.eos_token_id:
            written.append(self._next(written[-1:]))
        return str(self._tokenizer.decode(written, skip_special_tokens=True))

    def finishes(self, request: History, opening: str, answer: str) -> bool | None:
        """Given `opening` and the first token of `answer`, would it write the other tokens?

        One pass over the whole text says so: each of them must be the likeliest at its place.
        None if `answer` is one token, which leaves nothing to write.
        """
        chat = self._tokenizer.apply_chat_template(
            request, tokenize=False, add_generation_prompt=True
        )
        encoded = self._tokenizer(chat + opening + answer, return_offsets_mapping=True)
        tokens = encoded["input_ids"]
        rest = sum(start > len(chat + opening) for start, _ in encoded["offset_mapping"])
        if not rest:
            return None
        self.input_tokens = len(tokens) - rest
        logits = self._network(self._torch.tensor([tokens[:-1]]), logits_to_keep=rest).logits
        return bool(logits[0].argmax(dim=-1).tolist() == tokens[-rest:])

    def attention(self, text: str, length: int) -> tuple[list[str], Any]:
        """The first `length` tokens, and their attention as an array: layer, head, from, to."""
        tokens = self._tokenizer.encode(text)[:length]
        self._network.set_attn_implementation("eager")  # The fast kind never forms the weights.
        try:
            layers = self._network(self._torch.tensor([tokens]), output_attentions=True).attentions
        finally:
            self._network.set_attn_implementation("sdpa")
        return [self._tokenizer.decode([t]) for t in tokens], self._torch.cat(layers).numpy()

    def perplexity(self, text: str, length: int, hide: int | None = None) -> float:
        """Perplexity on the second half of `length` tokens, which cannot see token `hide`."""
        tokens = self._torch.tensor([self._tokenizer.encode(text)[:length]])
        size = tokens.shape[1]
        mask = self._torch.ones(size, size, dtype=self._torch.bool).tril()
        if hide is not None:
            mask[size // 2 :, hide] = False
        logits = self._network(tokens, attention_mask=mask[None, None]).logits[0, size // 2 : -1]
        loss = self._torch.nn.functional.cross_entropy(logits, tokens[0, size // 2 + 1 :])
        return float(loss.exp())

    def attention_seconds(self, length: int) -> float:
        """CPU time of one layer's attention alone, on random numbers of the model's shape."""
        config = self._network.config
        inputs = self._torch.randn(3, 1, config.num_attention_heads, length, config.head_dim)
        start = time.process_time()
        self._torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)
        return time.process_time() - start

    def _rewind(self, tokens: list[int]) -> int:
        """Cut the key-value cache back to the prefix it shares with `tokens`; give its length."""
        shared = len(os.path.commonprefix([self._cached, tokens[:-1]]))
        if shared < len(tokens) / 2:
            # So little is not worth having: attention is faster when it starts from nothing.
            self._cache, shared = self._new_cache(), 0
        elif surplus := len(self._cached) - shared:
            self._cache.crop(-surplus)
        self._cached = tokens[:shared]
        return shared

    def _next(self, tokens: list[int]) -> int:
        known, self._cached = self._cached, []  # An interruption leaves the cache half written.
        cache = {self._cache_argument: self._cache}
        output = self._network(self._torch.tensor([tokens]), logits_to_keep=1, **cache)
        self._cached = known + tokens
        return int(output.logits[0, -1].argmax())


class Shape(NamedTuple):
    """A model of the Llama family. The defaults are SmolLM2-135M's, from its config.json."""

    layers: int = 30
    width: int = 576
    key_width: int = 192
    inner_width: int = 1_536

    @property
    def per_token(self) -> int:
        """A multiplication and an addition for each weight in the layers' matrices."""
        matrices = 2 * self.width + 2 * self.key_width + 3 * self.inner_width
        return 2 * self.layers * self.width * matrices

    @property
    def per_pair(self) -> int:
        """Comparing a query with a key, then adding in that token's value, in every layer."""
        return 4 * self.layers * self.width


def pairs(tokens: int) -> int:
    """Each token looks at itself and at every token before it."""
    check_counts(tokens=tokens)
    return tokens * (tokens + 1) // 2
