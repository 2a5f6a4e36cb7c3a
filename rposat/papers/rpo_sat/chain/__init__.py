"""The proof of Theorem 3.1, link by link. docs/chain.md is its outline."""
