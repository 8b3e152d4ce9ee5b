"""A folder of specimens as tables, embeddings and crops, always as reviewed now."""
