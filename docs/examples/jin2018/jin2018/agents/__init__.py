"""The learners. They import nothing from the claims, so that one mistake cannot be made in both."""
