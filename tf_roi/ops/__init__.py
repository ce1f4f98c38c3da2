"""The operators: one module for each family, with its functions and their gradients."""
