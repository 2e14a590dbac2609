"""What the files were before each turn, so that `/rollback` can put them back."""
