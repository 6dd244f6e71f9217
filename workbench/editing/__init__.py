"""From one vocabulary to a changed one."""
