"""A table of the spec, in two steps: its rows are counted, and later its levels are settled."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Bools, Floats, Ints, Sparse, renumber
from causalbound.errors import InvalidError, Location
from causalbound.problem.sample import Sample
from causalbound.problem.table import MISSING, Table
from causalbound.spec.data.counting import MAX_COUNT, Counts, RowCounter, is_empty
from causalbound.spec.data.distribution import Distribution
from causalbound.spec.data.header import Header, bare
from causalbound.spec.data.layout import column_names, lay_out
from causalbound.spec.data.sources import Place, open_sheet
from causalbound.spec.data.tally import MASS, ROUNDING, ROWS, SQUARES, UNITS
from causalbound.spec.data.weights import check_drop, rescaled
from causalbound.spec.data.where import RowFilter
from causalbound.spec.files import Files
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import parse
from causalbound.spec.levels import Scale, declaration
from causalbound.spec.schema import DataKeys
from causalbound.spec.sightings import Sightings
from causalbound.spec.words import listed, rows_text

Levels = Mapping[str, Scale | Sightings]


@dataclass(frozen=True)
class Draft:
    """A table whose variables do not have their final levels yet."""

    distribution: Distribution
    keys: DataKeys
    where: Location
    # `place(*path)` is where a part of the table's keys is.
    place: Place
    counts: Counts | None = None

    def counted(self, levels: Levels, files: Files, parameters: Mapping[str, float]) -> "Draft":
        """The draft with its data read."""
        keys, slots, place = self.keys, self.distribution.slots, self.place
        if keys.data is None:
            return self
        event = parse(keys.where, place("where")) if keys.where else None
        names = column_names(slots, keys, place("columns"))
        wanted = [name for name, slot in zip(names, slots, strict=True) if slot.level is None]
        with open_sheet(keys.data, wanted, files, lambda *row: place("data", *row)) as sheet:
            header = Header(sheet.header, [*names, *levels], sheet.where)
            layout = lay_out(header, slots, names, keys, levels)
            renamed = {bare(term): column for term, column in keys.columns.items()}
            rows = RowFilter(event, sheet, header, renamed, parameters) if event else None
            counts = RowCounter(
                sheet, layout, self.distribution, levels, keys.missing, rows
            ).count()
        if keys.n is not None and (counts.kind != "probabilities" or not 0 < keys.n <= MAX_COUNT):
            message = (
                "'n' is the size of the sample, above 0, behind a column called prob. Counts give "
                "their own size; if units come in groups, name the groups with 'cluster:'."
            )
            raise InvalidError(message, place("n"))
        if keys.n is not None and self.distribution.sliced:
            raise InvalidError("a slice takes no 'n'. Give the counts of all units.", place("n"))
        if keys.cluster is not None and counts.kind == "probabilities":
            raise InvalidError(
                "'cluster' needs units or counts, not a column prob.", place("cluster")
            )
        return replace(self, counts=counts)

    def indicators(self, covariates: Collection[str]) -> list[str]:
        """The covariates with empty cells that `missing: indicator` takes as a value."""
        if self.keys.missing != "indicator" or self.counts is None:
            return []
        if not covariates:
            message = "'missing: indicator' is for the variables under 'covariates'. List them."
            raise InvalidError(message, self.place("missing"))
        return [
            slot.variable
            for position, slot in enumerate(self.distribution.slots)
            if slot.variable in covariates
            and any(is_empty(chunk.columns[position]).any() for chunk in self.counts.chunks)
        ]

    def table(self, levels: Levels, scope: Scope) -> Table:
        """The table, once all tables are read. `scope` has the variables' final levels."""
        form = self.distribution
        fixed = {}
        for position, slot in enumerate(form.slots):
            is_set = slot.level is not None or position < len(form.arms)
            if is_set and scope.scales[slot.variable].variable.numeric:
                mend = declaration(slot.variable, "{cut: [...]}")
                message = f"{slot.variable} is numeric, so a table cannot set or fix it. Declare"
                raise scope.error(slot.term, f"{message} its levels, or cut it: {mend}.")
            if slot.level is not None:
                if not isinstance(level := scope.value(slot.variable, slot.level), int):
                    raise scope.error(slot.level, "a fixed condition needs a level, as in S=1.")
                fixed[position] = level
        table = Table(
            text=form.sentence.text,
            where=self.where,
            arms=tuple(slot.variable for slot in form.arms),
            given=tuple(scope.term(slot.term) for slot in form.given),
            outcomes=tuple(scope.term(slot.term) for slot in form.outcomes),
            cells=np.zeros((0, len(form.slots)), np.int64),
            weights=np.zeros(0),
            is_sample=False,
            fixed=fixed,
            indicators=tuple(self.indicators(scope.names.covariates)),
        )
        if len(set(table.columns)) < len(form.slots):
            raise scope.error(form.sentence.root, "a term stands twice in the table. Keep one.")
        return self._with_data(table, self.counts, levels, scope) if self.counts else table

    def _with_data(self, table: Table, counts: Counts, levels: Levels, scope: Scope) -> Table:
        cells, numbers = _decoded(table, counts, levels, scope)
        sums = np.concatenate([chunk.sums.T for chunk in counts.chunks], axis=1).T
        if not (kept := sums[:, MASS] > 0).any():
            raise InvalidError("every row has a frequency of zero. Add the data.", counts.where)
        notes = [*counts.notes, *_merged_spellings({t.variable for t in table.columns}, levels)]
        lacks = (cells == MISSING) & [
            term.variable not in table.indicators for term in table.columns
        ]
        lacks[~kept] = False
        if lacks.any():
            notes.append(self._missing_note(counts, lacks, sums))
        if counts.kind == "weights":
            notes.append("survey weights: the sample size is the effective one")
        if counts.kind == "probabilities" and not self.distribution.sliced:
            strata = cells[kept, : table.conditions]
            sums[kept], parts = rescaled(strata, sums[kept], counts.excluded, counts.where)
            sums *= self.keys.n / parts if self.keys.n else 1
        if self.keys.missing == "drop" and lacks.any():
            variables = [scope.scales[term.variable].variable for term in table.columns]
            is_complete = ~lacks.any(axis=1)
            check_drop(
                cells[kept], is_complete[kept], variables, scope.names.covariates, counts.where
            )
            kept &= is_complete

        # A slice makes no copy of a million rows.
        rows = slice(None) if kept.all() else kept
        cell = np.flatnonzero(kept)
        sample = Sample(
            Sparse.ones(np.arange(len(cell)), cell, (len(cell), len(cells))),
            units=sums[rows, UNITS],
            mass=sums[rows, MASS],
            squares=sums[rows, SQUARES],
            clusters=self._clusters(counts, kept),
            numbers={position: values[rows] for position, values in numbers.items()},
        )
        table = table.tallied(cells, sample)
        is_sample = counts.kind != "probabilities" or self.keys.n is not None
        is_plain = not (numbers or sample.is_weighted or self.keys.cluster)
        return replace(
            table,
            is_sample=is_sample,
            rounding=None if is_sample or numbers else table.rows.cells.T @ sums[rows, ROUNDING],
            notes=tuple(notes),
            sample=None if is_plain else table.sample,
        )

    def _clusters(self, counts: Counts, rows: Bools) -> Ints | None:
        """The cluster of each of the rows, numbered from zero."""
        if self.keys.cluster is None:
            return None
        clusters, each = renumber(np.concatenate([it.columns[-1] for it in counts.chunks])[rows])
        if len(each) == 1:
            message = "all rows are in one cluster, which shows no sampling error. Check 'cluster'."
            raise InvalidError(message, self.place("cluster"))
        return clusters

    def _missing_note(self, counts: Counts, lacks: Bools, sums: Floats) -> str:
        lacking = sums[lacks.any(axis=1)].sum(axis=0)
        share = lacking[MASS] / sums[:, MASS].sum()
        amount = rows_text(int(lacking[ROWS if counts.kind == "probabilities" else UNITS]))
        slots = zip(self.distribution.slots, map(np.any, lacks.T), strict=True)
        names = listed(slot.name for slot, is_lacking in slots if is_lacking)
        fate = "dropped" if self.keys.missing == "drop" else "kept, with nothing assumed about them"
        return f"{amount} ({100 * share:.3g}%) with missing cells in {names}: {fate}"


def _decoded(
    table: Table, counts: Counts, levels: Levels, scope: Scope
) -> tuple[Ints, dict[int, Floats]]:
    """The cell of each counted row, and the values of each numeric column."""
    size = sum(len(chunk.sums) for chunk in counts.chunks)
    cells, numbers = np.empty((size, len(table.columns)), np.int64, order="F"), {}
    for position, term in enumerate(table.columns):
        source, variable = levels[term.variable], scope.scales[term.variable].variable
        if position in table.fixed:
            cells[:, position] = table.fixed[position]
            continue
        parts: list[NDArray[Any]] = [chunk.columns[position] for chunk in counts.chunks]
        if isinstance(source, Sightings):
            parts = [part if part.dtype.kind == "f" else source.decoded(part) for part in parts]
        column = np.concatenate(parts)
        if variable.numeric:
            numbers[position], column = column, np.where(np.isnan(column), MISSING, 0)
        elif term.variable in table.indicators:
            column[column == MISSING] = variable.size - 1
        cells[:, position] = column
    return cells, numbers


def _merged_spellings(names: Collection[str], levels: Levels) -> list[str]:
    return [
        f"{listed(sorted(spellings))} were read as one level of {name}"
        for name, source in levels.items()
        if name in names and isinstance(source, Sightings)
        for key, spellings in zip(source.codes, source.spellings, strict=True)
        if isinstance(key, str) and len(spellings) > 1
    ]
