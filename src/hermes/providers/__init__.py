"""Models: vendors, wire formats, routing, the fallback chain, the bill and the embedded default."""
