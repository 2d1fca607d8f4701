"""The two reasons why a query has no formula."""

from causalbound.errors import TooLargeError


class NoFormulaError(TooLargeError):
    """`cause` is the part of the message that a note can repeat."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class NotLinearError(NoFormulaError):
    def __init__(self, cause: str) -> None:
        opening = "there is no formula, because the problem is not linear in the data"
        super().__init__(cause, f"{opening}: {cause}. `bound` gives the interval")


class TooManyTermsError(NoFormulaError):
    def __init__(self, cause: str) -> None:
        mend = "Merge levels, or use `bound --explain` for the term that binds"
        super().__init__(cause, f"the formula has too many terms: {cause}. {mend}")
