"""Activity grammars: their rules, their files, and learning them."""
