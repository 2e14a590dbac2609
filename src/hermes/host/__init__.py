"""Wires the layers together: a front end asks it for a session and runs turns."""
