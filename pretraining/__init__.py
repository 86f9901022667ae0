"""Commands that rebuild the weights shipped inside the package."""
