"""The colours of charts, in the app and in reports."""

# Each has a contrast of 3:1 or more on both themes' backgrounds.
BLUE, ORANGE, GREY = "#3b82d6", "#d9660b", "#80848c"
