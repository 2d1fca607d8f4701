"""A spec's scenarios: a problem for each, and one result from theirs."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from causalbound.errors import Status
from causalbound.problem.problem import Problem
from causalbound.results.base import Answer, Result, ScenarioOutcome, texts

R = TypeVar("R", bound=Result[Answer])


def split(problem: Problem) -> list[Problem]:
    """A problem for each scenario, or else the problem itself. They share its `Table` objects."""
    return [
        replace(
            problem,
            queries=tuple(replace(q, name=f"{q.name}[{scenario.name}]") for q in problem.queries),
            statements=(*problem.statements, *scenario.statements),
            assumptions=(*problem.assumptions, *scenario.assumptions),
            scenarios=(),
        )
        for scenario in problem.scenarios
    ] or [problem]


def join(problem: Problem, results: Sequence[R]) -> R:
    """One result from those of `split`'s problems, with each query's answers next to each other."""
    if not problem.scenarios:
        return results[0]
    kind = type(results[0])
    common = {each.name for each in fields(Result)}
    own = [each.name for each in fields(kind) if each.name not in common]
    outcomes = tuple(
        ScenarioOutcome(
            name=scenario.name,
            assumptions=texts((*scenario.assumptions, *scenario.statements)),
            status=result.status,
            message=result.message,
            details={name: getattr(result, name) for name in own},
        )
        for scenario, result in zip(problem.scenarios, results, strict=True)
    )
    answers = tuple(
        replace(answer, scenario=outcome.name)
        for across in zip(*(result.queries for result in results), strict=True)
        for answer, outcome in zip(across, outcomes, strict=True)
    )
    solved = [result for result in results if result.status is Status.OK] or results
    shared: dict[str, Any] = {}
    for name in ("status", "message", *own):
        values = [getattr(result, name) for result in solved]
        if all(value == values[0] for value in values):
            shared[name] = values[0]
        elif name in own and isinstance(setting := next(filter(None, values), None), int | float):
            # A flag or a level, such as `ci_level`, holds for the spec if it does for a scenario.
            shared[name] = setting
    if "message" not in shared:
        shared.pop("status", None)
    return kind(queries=answers, scenarios=outcomes, **shared)
