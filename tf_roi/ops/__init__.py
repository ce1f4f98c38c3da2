"""The operators: a module for each family, with its functions, its forms and its gradients."""
