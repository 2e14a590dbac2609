"""The remote back ends: one module for each value of `terminal.backend`, with a `Place` called `PLACE`."""
