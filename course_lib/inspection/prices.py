"""What one request cost. Prices come from the data in the `genai-prices` package, offline."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from course_lib.accounting.ledger import Prices
from course_lib.formats import Request, Transcript

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# Anthropic has withdrawn fast mode from these, so the price list no longer has it. Each token cost
# six times the standard price.
_OLD_FAST_MODE = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}
_TIER_KINDS = {"fast": ("speed", "service_tier"), "batch": ("processing",)}


class Charge(NamedTuple):
    """`fees` are for searches and the like. `per_read` is the price of one token from the cache."""

    input: float = 0.0
    output: float = 0.0
    fees: float = 0.0
    per_read: float = 0.0

    @property
    def total(self) -> float:
        return self.input + self.output + self.fees


class _Rates(NamedTuple):
    """`hour_extra` is what a write that lasts an hour costs more than other writes."""

    tokens: Prices = Prices()
    hour_extra: float = 0.0
    search: float = 0.0
    request: float = 0.0


_USUAL = _Rates()


def in_units(request: Request) -> Charge:
    """In token units, at the usual ratios of chapter 07."""
    return _charge(request, _USUAL)


def in_dollars(request: Request) -> Charge | None:
    """The file's own figure if it has one, or else the list price. None if there is neither.

    An agent writes a cost of 0 when it has no price, so that does not count as a figure.
    """
    listed = _listed(request)
    if not request.cost:
        return listed
    shares = listed if listed and listed.total else in_units(request)
    if not shares.total:
        return Charge(fees=request.cost)
    if request.input_cost is None or not shares.input:
        return Charge(*(each * request.cost / shares.total for each in shares))
    per_read = shares.per_read * request.input_cost / shares.input
    return Charge(request.input_cost, request.cost - request.input_cost, 0.0, per_read)


def with_stated_cost(transcript: Transcript) -> Transcript:
    """If the file gives one cost for the whole run, share it among the requests."""
    requests = transcript.requests
    if not (transcript.stated_cost and requests):
        return transcript
    shares = [charge.total for charge in map(in_dollars, requests) if charge and charge.total]
    if len(shares) < len(requests):
        shares = [in_units(request).total or 1 for request in requests]
    factor = transcript.stated_cost / sum(shares)
    priced = [r._replace(cost=factor * share) for r, share in zip(requests, shares, strict=True)]
    return replace(transcript, requests=priced)


def _charge(request: Request, rates: _Rates) -> Charge:
    usage, prices = request.usage, rates.tokens
    hour_writes = min(request.hour_writes, usage.cache_write_tokens)
    return Charge(
        input=prices.cost(usage._replace(output_tokens=0)) + hour_writes * rates.hour_extra,
        output=usage.output_tokens * prices.output,
        fees=request.searches * rates.search + request.covers * rates.request,
        per_read=prices.cache_read,
    )


class _Model(NamedTuple):
    """A provider, and its name for a model. `tier` is set where the name itself chooses one."""

    provider: str
    name: str
    tier: str | None = None


def _listed(request: Request) -> Charge | None:
    """Asking the package about each request would take too long, so it is asked for rates."""
    if not (model := _find(request.model or "")):
        return None
    # Prices change with the date and the half hour, and with size at whole thousands of tokens.
    # A total over many requests is priced at their mean size.
    thousands = (max(request.usage.input_tokens // max(request.covers, 1), 1) - 1) // 1_000
    period = _period(model, request.tier or model.tier, request.time and request.time // 1_800)
    return period and _charge(request, _rates(model, period, 1_000 * thousands + 500))


def _ask(
    model: _Model, time: float | None, tier: tuple[str, str] | None = None, **counts: int
) -> "PriceCalculation":
    import genai_prices  # Here, because it takes a while to load.

    return genai_prices.calc_price(
        genai_prices.Usage(**counts),
        model.name,
        provider_id=model.provider or None,
        genai_request_timestamp=datetime.fromtimestamp(time, UTC) if time else None,
        price_context=dict([tier]) if tier else None,
    )


class _Period(NamedTuple):
    """What to ask the price list for, and the factor to multiply its prices by."""

    time: float | None
    tier: tuple[str, str] | None = None
    factor: float = 1


_PERIODS: dict[tuple[object, ...], _Period] = {}


@lru_cache(maxsize=4_096)
def _period(model: _Model, tier: str | None, half_hour: float | None) -> _Period | None:
    """One time that stands for all those with the same prices. None if the tier has no price."""
    time = half_hour and half_hour * 1_800
    standard = _ask(model, time)
    found = _tier_period(model, tier, time, standard) if tier else _Period(time)
    if not found:
        return None
    prices = _ask(model, found.time, found.tier).model_price if tier else standard.model_price
    return _PERIODS.setdefault((model, tier, repr(prices)), found)


def _tier_period(
    model: _Model, tier: str, time: float | None, standard: "PriceCalculation"
) -> _Period | None:
    kinds = _TIER_KINDS.get(tier, ("service_tier",))
    for variant in reversed(standard.model.price_variants or ()):
        if named := next(((k, tier) for k in kinds if variant.when == {k: tier}), None):
            if _ask(model, time, named).model_price != standard.model_price:
                return _Period(time, named)
            # The list dates a tier from the day when it was first checked. That price holds for an
            # earlier request too, if the model's standard price was the same then.
            if day := getattr(variant.constraint, "start_date", None):
                later = datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp()
                if _ask(model, later).model_price == standard.model_price:
                    return _Period(later, named)
    factor = _OLD_FAST_MODE.get(standard.model.id) if tier == "fast" else None
    return _Period(time, None, factor) if factor else None


@lru_cache(maxsize=4_096)
def _rates(model: _Model, period: _Period, size: int) -> _Rates:
    def price(**counts: int) -> "PriceCalculation":
        return _ask(model, period.time, period.tier, input_tokens=size, **counts)

    base = price()
    fee = base.total_price - base.input_price

    def each(**counts: int) -> float:
        """The price of one of the `size` input tokens."""
        return period.factor * float(price(**counts).total_price - fee) / size

    write = each(cache_write_tokens=size)
    output = period.factor * float(price(output_tokens=size).total_price - base.total_price) / size
    return _Rates(
        Prices(
            input=each(), output=output, cache_read=each(cache_read_tokens=size), cache_write=write
        ),
        hour_extra=each(cache_write_tokens=size, cache_write_1h_tokens=size) - write,
        search=float(price(web_searches=1).total_price - base.total_price),
        request=float(fee),
    )


@lru_cache(maxsize=256)
def _find(model: str) -> _Model | None:
    """Gateways put their own prefixes before a name, and a tier after it."""
    if not model or len(model) > 200:
        return None
    bare = model.rpartition("/")[2]
    names = [_Model("", model), _Model("", bare), _Model("aws", bare), _Model("openrouter", model)]
    for name in names[-1:] if bare.endswith(":free") else names:
        with suppress(LookupError):
            found = _ask(name, None)
            tiers = (t for t in ("fast", "free") if bare.endswith((f"-{t}", f":{t}")))
            tier = next((t for t in tiers if t not in found.model.id), None)
            return _Model(found.provider.id, name.name, tier)
    return None
