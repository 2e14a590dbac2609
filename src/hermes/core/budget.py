class Budget:
    """The model requests that a turn may still make. Sub-agents draw on their parent's."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.spent = 0

    def spend(self) -> bool:
        """Take one step, or say that none is left."""
        if self.spent >= self.steps:
            return False
        self.spent += 1
        return True

    def refund(self) -> None:
        self.spent = max(0, self.spent - 1)
