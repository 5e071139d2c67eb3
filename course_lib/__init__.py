"""Context engineering for LLM agents: what the course teaches, as a library.

Messages are plain dicts in the OpenAI Chat format, and no function changes its input. Charts and
widgets are in `course_lib.visuals`, which this module does not import.
"""

from typing import TYPE_CHECKING

from course_lib import techniques
from course_lib.accounting.cache import BreakpointCache, PrefixCache
from course_lib.accounting.ledger import Ledger, Prices
from course_lib.accounting.loss import Need, find_needs
from course_lib.accounting.replay import coding_run, replay
from course_lib.accounting.traces import Trace, load_traces, make_trace
from course_lib.agent.clients import (
    AnthropicModel,
    ModelSetupError,
    ModelUnavailableError,
    OpenAIModel,
    choose_model,
)
from course_lib.agent.files import RULES_FILES, FileTools, Rules, find_rules
from course_lib.agent.loop import Agent, Run, Step, write_back
from course_lib.agent.model import Model, Reply
from course_lib.agent.notes import Notes
from course_lib.agent.subagents import SubAgents
from course_lib.agent.summarizer import ModelSummarizer
from course_lib.agent.tools import ToolRegistry, ToolSearch
from course_lib.engine.additions import Addition, Nudge, Recall, Request, TaskState
from course_lib.engine.budget import Budget, Calibrator, input_budget
from course_lib.engine.draft import Compaction, Stage
from course_lib.engine.engine import ContextEngine
from course_lib.engine.folding import FoldingPolicy, FoldWorker
from course_lib.engine.policy import Incremental, Policy, View
from course_lib.engine.spill import SpillLargeResults, read_spilled, spill_results
from course_lib.engine.stages import (
    DropOldest,
    KeepWorkingSet,
    MaskOldResults,
    MaskRepeats,
    Summarize,
    default_stages,
)
from course_lib.engine.summarizers import (
    CompressionStuckError,
    GuardedCompactor,
    MeteredSummarizer,
    recover_from_overflow,
)
from course_lib.formats import read_transcripts
from course_lib.formats.anthropic import from_anthropic, to_anthropic
from course_lib.formats.responses import from_responses, to_responses
from course_lib.memory import Archive, Curator, Memory, Skills
from course_lib.messages.builders import assistant, call, result, system, tool_call, user
from course_lib.messages.labels import COMPACTED, as_record, is_request, is_summary
from course_lib.messages.pairing import alternate_roles, pairing_errors, split_groups
from course_lib.messages.read import as_transcript, call_arguments, call_name, calls_of, text_of
from course_lib.messages.types import History, Message, SubAgent, Summarizer, ToolSchema
from course_lib.messages.usage import Usage, read_usage
from course_lib.messages.validation import (
    BrokenPairingError,
    ContextOverflowError,
    MessageError,
    RequestRefusedError,
    check_counts,
    check_messages,
    check_text,
)
from course_lib.teaching.calibration import fit_weights, weighted_estimate
from course_lib.teaching.lessons.explosion import growing_files, run_explosion
from course_lib.teaching.samples import Sample, load_samples
from course_lib.teaching.scenarios import Scenario, reading_task
from course_lib.teaching.simulated import SimulatedModel
from course_lib.teaching.vocabularies import VocabularyError, load_tokenizer, split_tokens
from course_lib.techniques.agent_loop import AskModel, RunTool, run_agent
from course_lib.techniques.caching import (
    CacheBill,
    MessageSize,
    cached_cost,
    place_breakpoints,
)
from course_lib.techniques.capstone import context_policy
from course_lib.techniques.compaction import (
    SUMMARY_PROMPT,
    CompactResult,
    compact_history,
    extract_summary,
    facts_in,
    summary_request,
)
from course_lib.techniques.delegation import delegate
from course_lib.techniques.final_project import protected_words, real_policy, recent_words
from course_lib.techniques.folding import (
    Fold,
    FoldResult,
    add_nudge,
    apply_folds,
    check_folds,
    fingerprint,
    make_fold,
)
from course_lib.techniques.handoff import (
    HANDOFF_PROMPT,
    compact_turns,
    hand_off,
    handoff_request,
    summarize_in_pieces,
)
from course_lib.techniques.masking import MaskResult, mask_repeats, mask_tool_results
from course_lib.techniques.memory_fence import inject_memory
from course_lib.techniques.needs import (
    argument_values,
    lines_in,
    missing_needs,
    names_in,
    parts_of,
    readable_text,
)
from course_lib.techniques.passages import Passage, passages_of, whole_names
from course_lib.techniques.pipeline import ManageResult, manage_context
from course_lib.techniques.repair import repair_pairing
from course_lib.techniques.sizes import context_tokens, whole_tokens
from course_lib.techniques.system_prompt import (
    Layer,
    build_system_prompt,
    check_layers,
    environment_block,
    standard_layers,
    tools_block,
)
from course_lib.techniques.tokens import (
    apply_merges,
    count_tokens,
    estimate_tokens,
    learn_merges,
    message_tokens,
)
from course_lib.techniques.tool_search import check_tools, schema_tokens, search_tools, words_in
from course_lib.techniques.truncation import clip_arguments, clip_middle, squeeze, truncate
from course_lib.techniques.views import HistorySize, Stages, next_view
from course_lib.techniques.window import TrimResult, fit_to_budget, trim_history
from course_lib.techniques.working_set import working_set

estimateTokens = estimate_tokens
trimHistory = trim_history
compactHistory = compact_history
buildSystemPrompt = build_system_prompt

__all__ = [
    "Addition",
    "Agent",
    "AnthropicModel",
    "Archive",
    "AskModel",
    "BreakpointCache",
    "BrokenPairingError",
    "Budget",
    "COMPACTED",
    "CacheBill",
    "Calibrator",
    "CompactResult",
    "Compaction",
    "CompressionStuckError",
    "ContextEngine",
    "ContextOverflowError",
    "Curator",
    "DropOldest",
    "FileTools",
    "Fold",
    "FoldResult",
    "FoldWorker",
    "FoldingPolicy",
    "GuardedCompactor",
    "HANDOFF_PROMPT",
    "History",
    "HistorySize",
    "Incremental",
    "KeepWorkingSet",
    "Layer",
    "Ledger",
    "ManageResult",
    "MaskOldResults",
    "MaskRepeats",
    "MaskResult",
    "Memory",
    "Message",
    "MessageError",
    "MessageSize",
    "MeteredSummarizer",
    "Model",
    "ModelSetupError",
    "ModelSummarizer",
    "ModelUnavailableError",
    "Need",
    "Notes",
    "Nudge",
    "OpenAIModel",
    "Passage",
    "Policy",
    "PrefixCache",
    "Prices",
    "RULES_FILES",
    "Recall",
    "Reply",
    "Request",
    "RequestRefusedError",
    "Rules",
    "Run",
    "RunTool",
    "SUMMARY_PROMPT",
    "Sample",
    "Scenario",
    "SimulatedModel",
    "Skills",
    "SpillLargeResults",
    "Stage",
    "Stages",
    "Step",
    "SubAgent",
    "SubAgents",
    "Summarize",
    "Summarizer",
    "TaskState",
    "ToolRegistry",
    "ToolSchema",
    "ToolSearch",
    "Trace",
    "TrimResult",
    "Usage",
    "View",
    "VocabularyError",
    "add_nudge",
    "alternate_roles",
    "apply_folds",
    "apply_merges",
    "argument_values",
    "as_record",
    "as_transcript",
    "assistant",
    "buildSystemPrompt",
    "build_system_prompt",
    "cached_cost",
    "call",
    "call_arguments",
    "call_name",
    "calls_of",
    "check_counts",
    "check_folds",
    "check_layers",
    "check_messages",
    "check_text",
    "check_tools",
    "choose_model",
    "clip_arguments",
    "clip_middle",
    "coding_run",
    "compactHistory",
    "compact_history",
    "compact_turns",
    "context_policy",
    "context_tokens",
    "count_tokens",
    "default_stages",
    "delegate",
    "environment_block",
    "estimateTokens",
    "estimate_tokens",
    "extract_summary",
    "facts_in",
    "find_needs",
    "find_rules",
    "fingerprint",
    "fit_to_budget",
    "fit_weights",
    "from_anthropic",
    "from_responses",
    "growing_files",
    "hand_off",
    "handoff_request",
    "inject_memory",
    "input_budget",
    "is_request",
    "is_summary",
    "learn_merges",
    "lines_in",
    "load_samples",
    "load_tokenizer",
    "load_traces",
    "make_fold",
    "make_trace",
    "manage_context",
    "mask_repeats",
    "mask_tool_results",
    "message_tokens",
    "missing_needs",
    "names_in",
    "next_view",
    "pairing_errors",
    "parts_of",
    "passages_of",
    "place_breakpoints",
    "protected_words",
    "read_spilled",
    "read_transcripts",
    "read_usage",
    "readable_text",
    "reading_task",
    "real_policy",
    "recent_words",
    "recover_from_overflow",
    "repair_pairing",
    "replay",
    "result",
    "run_agent",
    "run_explosion",
    "schema_tokens",
    "search_tools",
    "spill_results",
    "split_groups",
    "split_tokens",
    "squeeze",
    "standard_layers",
    "summarize_in_pieces",
    "summary_request",
    "system",
    "text_of",
    "to_anthropic",
    "to_responses",
    "tool_call",
    "tools_block",
    "trimHistory",
    "trim_history",
    "truncate",
    "user",
    "weighted_estimate",
    "whole_tokens",
    "whole_names",
    "words_in",
    "working_set",
    "write_back",
]

if not TYPE_CHECKING:  # Hidden from type checkers, so that they reject a name that does not exist.

    def __getattr__(name: str) -> object:
        """A function in a file that an exercise's author has added to `techniques/`."""
        if not name.startswith("_") and name in techniques.public_names():
            return techniques.public_names()[name]
        raise AttributeError(f"module 'course_lib' has no attribute {name!r}")
