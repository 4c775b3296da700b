"""The kinds of message, each with its table."""
