"""Max pooling with a mask, and unpooling."""
