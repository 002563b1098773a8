"""The Streamlit panels that pages are made of."""
