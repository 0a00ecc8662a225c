"""The catalogue of public test sets, with their checksums and reference values."""
