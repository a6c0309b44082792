"""The actors. Each is a set of tables and a decision; the runtime does their I/O."""
