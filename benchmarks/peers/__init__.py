"""What each library's contestants share, whatever the operator."""
