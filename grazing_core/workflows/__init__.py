"""The verbs that pages and commands share: read from the project, compute, store."""
