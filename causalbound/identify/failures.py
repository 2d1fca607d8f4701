"""The reasons why no expression in the tables was found for a query."""

from collections.abc import Iterable

from causalbound.errors import CausalboundError, Status


def _braced(names: Iterable[str]) -> str:
    return "{" + ", ".join(names) + "}"


class NotIdentifiableError(CausalboundError):
    """No expression was found. The message is a clause that says why."""

    status = Status.NOT_IDENTIFIABLE


class HedgeError(NotIdentifiableError):
    """Two nested C-forests: the larger holds a treatment, and the smaller holds none."""

    def __init__(self, forest: tuple[str, ...], subforest: tuple[str, ...]) -> None:
        self.forest, self.subforest = forest, subforest
        super().__init__(f"the graph has the hedge {_braced(forest)} over {_braced(subforest)}")


class UnmeasuredError(NotIdentifiableError):
    """An effect reads or sets a variable that the tables leave out."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(f"the data hold no complete column for {', '.join(sorted(names))}")


class CrossWorldError(NotIdentifiableError):
    """No experiment shows a c-factor of the query. It may yet be identifiable."""

    def __init__(self, variable: str) -> None:
        super().__init__(
            f"it is a cross-world query that reads {variable} in two worlds within one district"
        )


class NoExpressionError(NotIdentifiableError):
    """The methods that were tried found nothing, which proves nothing."""

    def __init__(self, search: str = "") -> None:
        super().__init__(f"no table gives it, nor do the tables' c-factors together{search}")
