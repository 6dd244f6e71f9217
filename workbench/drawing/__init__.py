"""Laying out a split for any way of showing it, and drawing it as SVG."""
