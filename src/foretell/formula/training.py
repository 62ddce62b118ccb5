"""Training rows to blocks."""

from typing import TYPE_CHECKING

from foretell.formula.block import Block
from foretell.formula.matching import encode, encode_variables, refuse_unseen, refuse_unseen_categories
from foretell.formula.rows import Rows, is_tame
from foretell.tables.table import Table

if TYPE_CHECKING:
    from foretell.formula.design import Design


class TrainingRows:
    """Matches the table's labels once, so that building a block only reads."""

    def __init__(self, design: Design, table: Table) -> None:
        design.screen.check_columns(table)
        self._design = design
        self._table = table
        self._categories = encode_variables(table, design.variables)
        self._outcome = design.response.codes(table)
        self._groupings = [(keys[-1], encode(table, keys, known), known) for keys, known in design.groupings]

    def block(self, run: slice) -> Block:
        design = self._design
        fixed, *effects = design.matrices
        offered = Rows(self._table, run, design.bases, self._categories)
        x = fixed.start(offered)
        rows, dropped = design.screen.usable(offered, trusted=fixed.plain_columns if is_tame(x.ravel()) else ())
        refuse_unseen_categories(rows, design.variables)
        for grouping in self._groupings:
            refuse_unseen(rows, *grouping)
        codes = [codes[rows.index] for _, codes, _ in self._groupings]
        return Block(
            entries=fixed.finish(x if rows is offered else fixed.start(rows), rows),
            offset=rows.total(design.offsets),
            y=design.response.values(rows, self._outcome),
            trials=rows.optional(design.trials),
            exposure=rows.optional(design.exposure),
            weights=rows.optional(design.freq_weights),
            codes=tuple(codes[: len(effects)]),
            z=tuple(matrix.build(rows).whole for matrix in effects),
            by=codes[-1] if len(codes) > len(effects) else None,
            positions=rows.positions,
            dropped=dropped,
        )
