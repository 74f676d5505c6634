"""DATA to recordings, and recordings to windows. `reader` runs these steps in turn:

1. `finding` lists the tables, with `archives` and `conversions`.
2. `tables` opens each. `columns` reads its header by `vocabulary` and `apps`, `clocks` finds its time, and
   `rows` types its cells.
3. `intake` moves the rows into the `spool`, as a `spooled` stream for each sensor.
4. `assembly` makes whole recordings: `naming`, then `order`, then `physics`, `gravity` and `rotation`.
5. `intervals` and `relabelling` give labels, and `breaks` cuts takes.

A step that lacks an option adds it to `needs` and goes on, so that one refusal names them all.
"""
