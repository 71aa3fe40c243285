"""Small pull requests, honest and not, reviewed as a user would review them."""
