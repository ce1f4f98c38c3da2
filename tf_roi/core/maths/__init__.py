"""Tensor maths in stock ops, for the stock forms and for gradients."""
