"""The reader of CSV, TSV and other delimited text tables. Its entry point is `reader.read_csv`."""
