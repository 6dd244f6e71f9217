"""What every HTML report shares: its frame, its styles and the escaping of users' text."""
