"""Tables, the columns and labels in them, and corpora."""
