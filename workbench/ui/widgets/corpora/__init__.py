"""The parts of the corpus picker."""
