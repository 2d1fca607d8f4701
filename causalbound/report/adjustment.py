"""What a referee asks of a cross-fitted answer: its covariates, regressions and overlap."""

from collections.abc import Iterator, Sequence

from causalbound.report import wording
from causalbound.report.layout import Paragraph
from causalbound.report.numbers import whole
from causalbound.report.page import section
from causalbound.results.bound import Adjustment, Bound, Overlap, Regression

# A learner with less weight than this would be shown as 0%.
LEAST_WEIGHT = 0.005


def view(answers: Sequence[Bound]) -> Iterator[Paragraph]:
    """One block for each distinct adjustment, which names its queries unless it is that of all."""
    found = [each.adjustment for each in answers if each.adjustment]
    for position, adjustment in enumerate(found):
        if adjustment not in found[:position] and (lines := list(_lines(adjustment))):
            some = [each for each in answers if each.adjustment == adjustment]
            yield Paragraph()
            if len(some) < sum(each.lower is not None for each in answers):
                yield Paragraph(f"For {wording.names(some, answers)}", "bold")
            yield from lines


def _lines(adjustment: Adjustment) -> Iterator[Paragraph]:
    covariates = [f"for {', '.join(adjustment.covariates)}"] if adjustment.covariates else []
    yield from section("Adjusts", covariates)
    yield from section("Learners", list(map(_regression, adjustment.regressions)))
    yield from section("Overlap", list(map(_overlap, adjustment.overlap)))
    yield from section("Rests on", adjustment.assumes)


def _regression(regression: Regression) -> str:
    weights = sorted(regression.learners.items(), key=lambda pair: -pair[1])
    stack = ", ".join(f"{name} {weight:.0%}" for name, weight in weights if weight >= LEAST_WEIGHT)
    return f"{regression.variable}: {stack}; explains {regression.explained:.1%} on held-out units"


def _overlap(overlap: Overlap) -> str:
    text = f"{overlap.variable}: fitted probabilities {overlap.least:.2g} to {overlap.greatest:.3g}"
    if count := overlap.nearly_impossible:
        units = "1 unit" if count == 1 else f"{whole(count)} units"
        return f"{text}; an arm is nearly impossible for {units}"
    return text
