"""Adapters for third-party solvers. Import nothing here: it would become part of every adapter's fingerprint."""
