"""Jobs, states, options and errors: the types that every other layer shares."""
