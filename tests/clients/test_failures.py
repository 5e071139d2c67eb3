import pytest

from course_lib import (
    Agent,
    BrokenPairingError,
    ContextOverflowError,
    RequestRefusedError,
    text_of,
    user,
)
from course_lib.agent.clients import ModelUnavailableError
from course_lib.agent.clients.errors import error_for
from tests.clients.loopback import failure, reply

HI = [user("Hi.")]
MAXIMUM = "This model's maximum context length is 4096 tokens. However, "
LLAMA = {"type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}
OVERFLOWS = [
    failure(400, MAXIMUM + "your messages resulted in 5000 tokens."),
    failure(400, "Over the limit of 4,096 tokens. Your messages resulted in 5,000 tokens.",
            code="context_length_exceeded"),
    failure(400, "prompt is too long: 5000 tokens > 4096 maximum"),
    failure(400, "input length and `max_tokens` exceed context limit: 5000 + 99 > 4096"),
    failure(400, MAXIMUM + "your request has 5000 input tokens."),
    (400, {"object": "error", "message": MAXIMUM + "you requested 5099 tokens (5000 in the "
           "messages, 99 in the completion)."}),
    failure(400, "You passed 5000 input tokens. However, the model's context length is only 4096"),
    (400, [failure(400, "The input token count (5000) exceeds the maximum number of tokens "
                   "allowed (4096).")[1]]),
    failure(400, "too big", **LLAMA),
    failure(400, "This model's maximum prompt length is 4096 but the request contains 5000 tokens"),
    failure(400, "Your request exceeded model token limit: 4096 (requested: 5000)"),
    failure(400, "prompt token count of 5000 exceeds the limit of 4096"),
    failure(200, "prompt is too long: 5000 tokens > 4096 maximum"),
]  # fmt: skip


def error_from(model, server, answer):
    server.otherwise = lambda body: answer
    with pytest.raises((RequestRefusedError, ModelUnavailableError)) as caught:
        model.complete(HI)
    return caught.value


def test_each_wording_of_an_overflow(model, server):
    for answer in OVERFLOWS:
        error = error_from(model, server, answer)
        assert type(error) is ContextOverflowError, answer
        assert (error.tokens, error.limit) == (5_000, 4_096), answer
    ollama = failure(400, "the prompt is longer than the context length currently available")
    for answer in (failure(400, "New.", code="context_length_exceeded"), (413, "<html>"), ollama):
        error = error_from(model, server, answer)
        assert (type(error), error.tokens, error.limit) == (ContextOverflowError, None, None)


@pytest.mark.parametrize(
    "said",
    [
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "Please reduce the length of the messages or completion.",
        "invalid params, context window exceeds limit",
        "Input is too long for requested model.",
        "Your input exceeds the context window of this model.",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
        "Prompt contains 9000 tokens, too large for model with 8192 maximum context length",
        "too many tokens: total number of tokens in the prompt cannot exceed 4081",
        "Input length 9000 exceeds the maximum allowed input length of 8192 tokens",
        "model_context_window_exceeded",
        "request_too_large",
    ],
)
def test_an_overflow_is_known_by_what_it_says(said):
    assert type(error_for(400, {}, said, "who", "key")) is ContextOverflowError


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens is too large: 99999. This model supports at most 16384 completion tokens.",
        "max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens",
        "`max_tokens` must be less than the `context_window` for this model",
        "Invalid 'messages[1].tool_calls[0].id': string too long. Expected maximum length 40.",
        "Invalid 'tools': array too long. Expected an array with maximum length 128.",
        "messages.0.content.1.image: image exceeds 5 MB maximum",
        "`max_tokens` must be greater than `thinking.budget_tokens`",
        "Too many tokens, please wait before trying again.",
        "This request would exceed your limit of 40,000 input tokens per minute.",
    ],
)
def test_other_limits_are_no_overflow(said):
    fields = {"type": "invalid_request_error"}
    assert type(error_for(400, fields, said, "who", "key")) is RequestRefusedError


def test_a_refused_or_filtered_reply_says_so_and_its_calls_are_not_run(api, model, server):
    status, body = reply(api, "I will", "a.txt")
    if api == "anthropic":
        stopped = [body | {"stop_reason": "refusal"}]
    else:
        choices = [
            body["choices"][0] | {"finish_reason": "content_filter"},
            {"message": {"content": None, "refusal": "No."}},
            {"message": {"content": [{"type": "refusal", "refusal": "No."}]}},
        ]
        stopped = [body | {"choices": [choice]} for choice in choices]
    server.script = [(status, one) for one in (body, *stopped)]
    assert [model.complete(HI).refused for _ in server.script[:]] == [False] + [True] * len(stopped)

    server.script = [(status, stopped[0]), reply(api, "Sorry.")]
    assert "not run, because the provider stopped" in text_of(Agent(model).run("Go.").record[-2])


def test_pairing_refusals_are_told_from_other_refusals(model, server):
    for words in (
        "An assistant message with 'tool_calls' must be followed by tool messages",
        "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'",
        "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after",
        "messages.0.content.0: unexpected `tool_use_id` found in `tool_result` blocks",
        "No tool output found for tool call call-a.",
    ):
        assert type(error_from(model, server, failure(400, words))) is BrokenPairingError
    error = error_from(model, server, failure(400, "bad temperature"))
    assert (type(error), str(error)) == (RequestRefusedError, "400 bad temperature")


def test_the_sdk_retries_a_429(api, model, server):
    server.script = [failure(429, "Slow down."), failure(429, "Slow down."), reply(api, "Hello.")]
    assert text_of(model.complete(HI).message) == "Hello."


def test_other_failures_say_what_to_do(model, server):
    for answer, advice, requests in (
        (failure(429, "prompt is too long for your rate"), "Wait and try again", 3),
        (failure(529, "Overloaded"), "Try again later", 3),
        (failure(401, "No."), "Check COURSE_API_KEY", 1),
        ((404, {"error": "model not found"}), "Check the name", 1),
        ((307, ""), "not followed", 1),
        ((200, "<html>Log in to the wifi</html>"), "other than a reply", 1),
        ((200, {"choices": []}), "other than a reply", 1),
    ):
        server.bodies.clear()
        error = error_from(model, server, answer)
        assert (type(error), error.status) == (ModelUnavailableError, answer[0])
        assert advice in str(error)
        assert len(server.bodies) == requests


def test_a_connection_that_drops(client, server):
    server.handle_error = lambda *args: None
    server.otherwise = lambda body: 1 / 0
    with pytest.raises(ModelUnavailableError, match="cannot be reached"):
        client("tiny", server.url, max_retries=0).complete(HI)
