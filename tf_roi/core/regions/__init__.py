"""What the operators that crop boxes from maps share."""
