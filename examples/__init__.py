"""Programs that use tf_roi as its users would."""
