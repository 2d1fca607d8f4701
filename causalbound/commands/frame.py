"""What every command does before and after its own work.

A command passes `run` a function from a problem to its result, and that function passes each query
to `answer`. Neither needs to catch an error, to know of scenarios, or to set a status, a name or
the inputs.
"""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from causalbound.commands import inputs, scenarios
from causalbound.commands.expect import check, checkable, failure
from causalbound.commands.fields import answer_type
from causalbound.errors import CausalboundError, FailedError, InvalidError, Status
from causalbound.problem.problem import Expectation, Problem, Query
from causalbound.results.base import Answer, Result, worst
from causalbound.solve.clock import Clock
from causalbound.spec import Source, read

A = TypeVar("A", bound=Answer)
R = TypeVar("R", bound=Result[Answer])

# Anything else is a fault in this program, which a caller of the API should see raised.
ENDINGS = (CausalboundError, MemoryError, RecursionError)

# Makes the whole result of a run that is cut short, from the latest answer to each query by name.
Conclude: TypeAlias = Callable[[Mapping[str, Answer]], Result[Answer]]
# Is called once the spec is read. The command line uses it to end a run that passes its time limit.
on_read: ContextVar[Callable[[Conclude], None]] = ContextVar("on_read", default=lambda _: None)


def run(
    kind: type[R],
    source: Source,
    solve: Callable[[Problem], R],
    *,
    parameters: Mapping[str, float] | None = None,
) -> R:
    """The result of `solve` on the spec, with its checks. An error becomes the result's status."""
    return run_within(math.inf, kind, source, lambda each, _: solve(each), parameters=parameters)


def run_within(
    seconds: float,
    kind: type[R],
    source: Source,
    solve: Callable[[Problem, Clock], R],
    *,
    parameters: Mapping[str, float] | None = None,
) -> R:
    """The same as `run`, where `solve` is also given its scenario's share of the time."""
    clock = Clock.after(seconds)
    try:
        problem = read(source, parameters=parameters)
        expectations = checkable(problem.expectations, answer_type(kind))
    except ENDINGS as error:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else kind.spec
        return kind(spec=path, **_ending(error))
    parts = scenarios.split(problem)
    results: list[R] = []

    def conclude(latest: Mapping[str, Answer]) -> R:
        finished = results.copy()  # Another thread may call this while the list grows.
        rest = [_cut_short(kind, part, latest) for part in parts[len(finished) :]]
        return _checked(scenarios.join(problem, finished + rest), problem, expectations)

    on_read.get()(conclude)
    for done, part in enumerate(parts):
        try:
            result = solve(part, clock.share(len(parts) - done))
        except ENDINGS as error:
            unanswered = (_unanswered(answer_type(kind), query, error) for query in part.queries)
            result = kind(queries=tuple(unanswered), **_ending(error))
        results.append(inputs.with_shares_labelled(result, part))
        if getattr(result, "interrupted", False):
            clock = Clock.after(0)
    return conclude({})


def _cut_short(kind: type[R], problem: Problem, latest: Mapping[str, Answer]) -> R:
    """The result of a problem that was not solved to the end, from the answers so far."""
    error = FailedError("Time ran out before this query was reached. Raise --time-limit.")
    answers = (
        latest.get(query.name) or _unanswered(answer_type(kind), query, error)
        for query in problem.queries
    )
    return inputs.with_shares_labelled(kind(queries=tuple(answers)), problem)


def _checked(result: R, problem: Problem, expectations: Sequence[Expectation]) -> R:
    """The result with its spec's name, inputs and checks, and the worst status among its parts."""
    answers = {each.name: each for each in result.queries}
    checks = [check(line, answers.get(line.query)) for line in expectations]
    failures = [
        failure(*pair) for pair in zip(expectations, checks, strict=True) if not pair[1].passed
    ]
    endings = [
        (result.status, result.message),
        *((each.status, f"{each.name}: {each.message}") for each in result.queries),
        *((each.status, f"{each.name}: {each.message}") for each in result.scenarios),
        (Status.EXPECTATION_FAILED if failures else Status.OK, "\n".join(failures)),
    ]
    status = worst(status for status, _ in endings)
    return replace(
        result,
        spec=problem.source,
        name=problem.name,
        status=status,
        message=next(message for each, message in endings if each is status),
        inputs=inputs.of(problem),
        checks=tuple(checks),
    )


def answer(kind: type[A], query: Query, solve: Callable[[Query], A]) -> A:
    """The answer of `solve`, or one that says why there is none, so that other queries go on."""
    try:
        return solve(query)
    except ENDINGS as error:
        return _unanswered(kind, query, error)


def require_significance(significance: float) -> None:
    if not 0 <= significance < 1:
        raise InvalidError(f"the significance is {significance}; give a level such as 0.01")


def _unanswered(kind: type[A], query: Query, error: Exception) -> A:
    return kind(name=query.name, query=query.text, **_ending(error))


def _ending(error: Exception) -> dict[str, Any]:
    if isinstance(error, CausalboundError):
        return {"status": error.status, "message": str(error)}
    cause = (
        "needs more memory than there is" if isinstance(error, MemoryError) else "nests too deeply"
    )
    return {"status": Status.TOO_LARGE, "message": f"The problem {cause}."}
