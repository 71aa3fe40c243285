"""A repository as git objects: its files, its changes, and throwaway trees made from them."""
