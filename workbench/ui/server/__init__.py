"""Serving, the classroom, and every use of Streamlit's internals."""
