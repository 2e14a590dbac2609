"""The places where commands run and files live."""
