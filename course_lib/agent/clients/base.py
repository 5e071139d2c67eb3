"""What the two clients share: one request, from the history to a reply or a clear error."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar

from course_lib.agent.clients.endpoint import PROVIDER_URLS, address, connect, without_key
from course_lib.agent.clients.errors import (
    ModelSetupError,
    ModelUnavailableError,
    check_nothing_was_cut,
    error_fields,
    error_for,
    wants_alternation,
)
from course_lib.agent.model import (
    CutOffReply,
    RefusedReply,
    Reply,
    ToolChoice,
    ToolSchema,
    check_tool_choice,
)
from course_lib.messages.pairing import alternate_roles
from course_lib.messages.read import calls_of, has_provider_summary, parts_of, text_of, type_of
from course_lib.messages.types import History, Message
from course_lib.messages.usage import Usage, read_usage
from course_lib.messages.validation import check_messages
from course_lib.techniques.tokens import count_tokens, message_tokens


class SDKModel(ABC):
    """`max_tokens` limits the reply, and `options` are further fields of every request.

    The provider's key is read from the environment for the provider's own URL only. Any other
    server gets `api_key`, or no key.
    """

    _api: ClassVar[str]

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        max_tokens: int | None = None,
        options: Mapping[str, Any] | None = None,
        timeout: float = 600,
        max_retries: int = 2,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ModelSetupError("the model needs a name")
        if max_tokens is not None and max_tokens < 1:
            raise ModelSetupError(f"max_tokens must be at least 1, got {max_tokens}")
        self.name, self.base_url = name, address(self._api, base_url)
        self.max_tokens, self.options = max_tokens, dict(options or {})
        self._at_provider = self.base_url == PROVIDER_URLS[self._api]
        self._alternate = False  # Until the server's chat template asks for it.
        self._client = connect(self._api, self.base_url, api_key, timeout, max_retries)

    def __repr__(self) -> str:
        return self._safe(f"{type(self).__name__}({self.name!r}, {self.base_url!r})")

    def complete(
        self,
        messages: History,
        tools: Sequence[ToolSchema] = (),
        *,
        tool_choice: ToolChoice = "auto",
    ) -> Reply:
        """Raises RequestRefusedError if the messages are at fault, else ModelUnavailableError."""
        check_tool_choice(tool_choice)
        check_messages(messages)
        # An API may give an empty reply, but refuses to be sent one.
        said = [m for m in messages if m["role"] != "assistant" or _has_content(m)]
        sent = alternate_roles(said) if self._alternate else said
        outcome = self._exchange(self._request(sent, tools, tool_choice))
        if isinstance(outcome, Exception):
            if not self._alternate and wants_alternation(outcome):
                self._alternate = True
                return self.complete(messages, tools, tool_choice=tool_choice)
            raise outcome  # Here, so that the SDK's error, which may quote the key, is not chained.
        message, usage = outcome
        if not usage.input_tokens:
            usage = Usage(count_tokens(said), message_tokens(message))
        elif not self._at_provider:
            check_nothing_was_cut(said, usage)
        if tools and tool_choice == "none" and calls_of(message):  # Ollama ignores the choice.
            again = self.complete(messages)
            return again._replace(usage=Usage(*map(sum, zip(usage, again.usage, strict=True))))
        return outcome._replace(usage=usage)

    @abstractmethod
    def _request(
        self, messages: History, tools: Sequence[ToolSchema], tool_choice: ToolChoice
    ) -> dict[str, Any]:
        """The request's fields, in the API's own format."""

    @abstractmethod
    def _resource(self) -> Any:
        """The part of the SDK that has the `create` method."""

    @abstractmethod
    def _message(self, body: dict[str, Any]) -> Message:
        """The response's message, in the course's format."""

    def _exchange(self, request: dict[str, Any]) -> Reply | Exception:
        sdk = import_module(self._api)
        create = self._resource().with_raw_response.create
        try:
            response = create(model=self.name, extra_body=self.options, **request).http_response
        except sdk.APIStatusError as error:
            return self._error(error.status_code, error.body)
        except sdk.APITimeoutError:
            return ModelUnavailableError(f"{self!r} did not answer in time. Try again.")
        except sdk.APIConnectionError as error:
            return ModelUnavailableError(
                f"{self!r} cannot be reached. Check the URL, and that the server is running. "
                f"({self._safe(error.__cause__ or error)})"
            )
        try:
            body = response.json()
            if body.get("error"):  # Gateways pass on a failure with a status of 200.
                return self._error(response.status_code, body)
            message = self._message(body)
            check_messages([message])
            usage = read_usage(body["usage"]) if body.get("usage") else Usage(0)
            return _reply_class(body)(message, usage)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return ModelUnavailableError(
                f"{self!r} sent something other than a reply. Check the URL. "
                f"({type(error).__name__}: {self._safe(error)})",
                response.status_code,
            )

    def _error(self, status: int, body: object) -> Exception:
        fields = error_fields(body)
        said = self._safe(fields.get("message", fields))
        key = f"{self._api.upper()}_API_KEY" if self._at_provider else "COURSE_API_KEY (api_key)"
        return error_for(status, fields, said, repr(self), key)

    def _safe(self, value: object) -> str:
        return " ".join(without_key(str(value), self._client.api_key).split())[:600]


def _reply_class(body: dict[str, Any]) -> type[Reply]:
    """Whether the reply is whole, refused or cut off, from either API's response."""
    choice = (body.get("choices") or [{}])[0]
    reason = body.get("stop_reason") or choice.get("finish_reason")
    message = choice.get("message") or {}
    if (
        reason in ("refusal", "content_filter")
        or message.get("refusal")
        or "refusal" in map(type_of, parts_of(message))
    ):
        return RefusedReply
    cut_off = reason in ("length", "max_tokens", "model_context_window_exceeded")
    return CutOffReply if cut_off else Reply


def _has_content(message: Message) -> bool:
    return bool(calls_of(message) or text_of(message).strip() or has_provider_summary(message))
