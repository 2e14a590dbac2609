"""`hermes profile verify`: real tools try to cross between scratch profiles."""
