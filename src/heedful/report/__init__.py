"""Pages, plots and cards. They draw records, and know nothing of who made them."""
