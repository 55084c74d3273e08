"""Tables in files, as people save them.

Every format is first opened as a `Grid` of cells. `whole` then infers each column's type, and `batches` reads the
columns as a model's schema says. Only `options` and `names` can be imported without loading polars.
"""
