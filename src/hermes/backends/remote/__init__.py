"""All that the remote back ends share. Each one, in `places`, only has to start a program there."""
