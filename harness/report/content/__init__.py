"""The report's sentences and tables, as plain text that every output format shares."""
