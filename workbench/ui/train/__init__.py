"""The parts of the Train page: settings, the running job, and its result."""
