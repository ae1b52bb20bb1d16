"""Messages, the automaton and the engine. Pure: no I/O and no clock."""
