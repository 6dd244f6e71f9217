"""Which size suits a corpus."""
