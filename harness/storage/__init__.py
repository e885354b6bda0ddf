"""The results directory: its versioned record format, reading, writing and merging, and machine metadata."""
