"""What a fitted model says about itself: uncertainty, importances and attributions."""
