"""Tables in every format that is read, and CSV for spreadsheets."""
