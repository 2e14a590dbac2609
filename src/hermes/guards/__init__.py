"""What surrounds every tool call: approval, a checkpoint and the audit log. Isolation lies below, in `sandbox`."""
